"""A LensKit scorer and its configuration for each registered model, made when first asked for."""

from typing import Any

from pda_lenskit.config import SplitOptions, WrapperOptions, config_class, offers
from pda_lenskit.scorer import CoreScorer
from pda_plugins.adapter import Offer, Options

_classes: dict[tuple[str, type], type[CoreScorer]] = {}


def scorer_class(offer: Offer) -> type[CoreScorer]:
    key = (offer.name, offer.core_class)
    if key not in _classes:
        more: list[type[Options]] = []
        if offer.wraps or "forecast" in offer.keys:
            more.append(SplitOptions)
        if offer.wraps:
            more.append(WrapperOptions)
        members = {
            "offer": offer,
            "__module__": __name__,
            "__doc__": f"{offer.summary}\n\n{CoreScorer.__doc__}",
            "__annotations__": {"config": config_class(offer, __name__, *more)},
        }
        _classes[key] = type(offer.name, (CoreScorer,), members)
    return _classes[key]


def __getattr__(name: str) -> Any:
    known = {} if name.startswith("_") else offers()
    if name in known:
        return scorer_class(known[name])
    if name.removesuffix("Config") in known:
        return scorer_class(known[name.removesuffix("Config")]).config_class()
    raise AttributeError(f"No installed plugin registers a model named {name!r}.")
