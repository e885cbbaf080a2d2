"""What every model is, and the machinery that serves any model."""
