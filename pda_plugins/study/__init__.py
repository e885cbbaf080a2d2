"""Studies: their definition, tuning, running and stored results."""
