"""A Cornac class for each registered model, made when it is first asked for."""

from dataclasses import replace
from typing import Any

from cornac.models import Recommender

from pda_cornac.core_model import CoreModel
from pda_plugins.adapter import Offer

_CORNAC_NAMES = {"factors": "k", "epochs": "max_iter", "l2": "lambda_reg", "threads": "num_threads"}
# Options become attributes, so none may have the name of one that the model needs.
_TAKEN = {*dir(CoreModel), *vars(Recommender("")), "core", "offer"}
_classes: dict[tuple[str, type], type[CoreModel]] = {}


def offers() -> dict[str, Offer]:
    found = Offer.all(_CORNAC_NAMES, _TAKEN)
    # Under this name, ours can stand beside Cornac's UserKNN.
    return found | {"PDAUserKNN": replace(found["UserKNN"], name="PDAUserKNN")}


def model_class(offer: Offer) -> type[CoreModel]:
    key = (offer.name, offer.core_class)
    if key not in _classes:
        doc = f"{offer.summary}\n\n{CoreModel.__doc__}"
        members = {"offer": offer, "__module__": __name__, "__doc__": doc}
        _classes[key] = type(offer.name, (CoreModel,), members)
    return _classes[key]


def __getattr__(name: str) -> Any:
    offer = None if name.startswith("_") else offers().get(name)
    if offer is None:
        raise AttributeError(f"No installed plugin registers a model named {name!r}.")
    return model_class(offer)
