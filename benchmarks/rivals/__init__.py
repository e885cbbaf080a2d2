"""AutoPDA against release 0.2.0 and against tuned rivals: `python -m benchmarks.rivals`."""
