"""All that an adapter for a framework needs of the core. Adapters import nothing else of ours."""

import lazy_loader

# The names stand in adapter.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub("pda_plugins", __file__)
