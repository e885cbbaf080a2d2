"""Metrics, and the evaluator that applies them to any ranked lists."""
