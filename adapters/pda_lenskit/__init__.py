"""Our models inside LensKit, and LensKit's models inside our comparisons."""

import importlib
from typing import Any

import lazy_loader

# Lazy, because the core imports this package to find the plugin, with or without LensKit.
_from_stub, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    """A name from the stub, or the class of any registered model."""
    from pda_plugins.adapter import registered

    if name not in __all__ and not name.startswith("_") and name in registered("model"):
        return getattr(importlib.import_module("pda_lenskit.components"), name)
    return _from_stub(name)
