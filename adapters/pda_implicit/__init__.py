"""The models of the implicit library inside our comparisons."""

import lazy_loader

# Lazy, because the core imports this package to find the plugin, with or without implicit.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
