"""A ranking that is learned from the log's own past: its evidence, its weights and their fit."""
