"""Speed and reproduction scripts. Run each from the repository root: python -m benchmarks.NAME"""
