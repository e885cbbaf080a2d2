"""Measure popularity bias, remove its harm, and use popularity where it helps."""

import lazy_loader

# The public names stand in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
