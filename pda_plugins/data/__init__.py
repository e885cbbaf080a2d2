"""Logs: reading, filtering, splitting and generating them."""
