"""Everything that imports torch, which is an extra. Models load it only when they train."""
