"""What meeting a budget on exposure takes, for a model and for lists from elsewhere alike."""
