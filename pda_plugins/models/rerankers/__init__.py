"""Models that turn another model's long lists into short ones."""
