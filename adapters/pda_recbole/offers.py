"""Which registered models RecBole gets, and RecBole's key for each of their options."""

from collections.abc import Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import recbole

from pda_plugins.adapter import InputError, Offer, Recommender, lookup, unknown_name

WRAPPED = "wrapped_model"
DEFAULT_WRAPPED = "BPRMF"
INNER = "model."  # how the core names an option of a wrapped model
_RECBOLE_NAMES = {
    "factors": "embedding_size",
    "l2": "reg_weight",
    "patience": "stopping_step",
    "batch_size": "train_batch_size",
}
_SAME_MEANING = ("seed", "repeats", "epochs", "learning_rate")
_OF_BOTH = ("seed", "threads", "repeats")  # one key serves a wrapper and the model inside it


def is_recboles_own(name: str) -> bool:
    """RecBole looks for a model in a file of its name, in the folder of each kind of model."""
    folders = Path(recbole.__file__).with_name("model").glob("*_recommender")
    return PathFinder.find_spec(name.lower(), [str(folder) for folder in folders]) is not None


def offered() -> dict[str, Offer]:
    """Every registered model whose name RecBole does not use itself."""
    offers = Offer.all(_RECBOLE_NAMES)
    return {name: offer for name, offer in offers.items() if not is_recboles_own(name)}


def wrapped_class(core: type[Recommender], config: Mapping[str, Any]) -> type[Recommender] | None:
    """The model that the config puts inside a wrapper; None if `core` is no wrapper."""
    if not _offer(core).wraps:
        return None
    name = config.get(WRAPPED) or DEFAULT_WRAPPED
    if not isinstance(name, str):
        raise InputError(f"{WRAPPED} is the name of a model, not {name!r:.60}.")
    known = [offer.name for offer in Offer.all({}).values() if not offer.wraps]
    if name not in known:
        refusal = unknown_name(WRAPPED, name, known)
        raise InputError(
            f"{refusal} To wrap one of RecBole's own models, use pda compare -m "
            f"'{core.__name__}(recbole:BPR)', or as_recommender."
        )
    return lookup("model", name)


def keys_of(core: type[Recommender], config: Mapping[str, Any]) -> dict[str, str]:
    """RecBole's key for each option of the model and, under `model.`, of a model inside it."""
    keys = own_keys(core)
    wrapped = wrapped_class(core, config)
    if wrapped is None:
        return keys
    taken = [key for key in keys.values() if key not in _OF_BOTH]
    for name, key in own_keys(wrapped).items():
        keys[INNER + name] = f"wrapped_{key}" if key in taken else key
    return keys


def own_keys(core: type[Recommender]) -> dict[str, str]:
    """An option that is named like one of RecBole's settings, but means another, gets a prefix."""
    from recbole.utils import argument_list as lists

    reserved = {"model", "dataset", "shuffle", "transform", "worker"}
    reserved.update(lists.general_arguments, lists.training_arguments)
    reserved.update(lists.evaluation_arguments, lists.dataset_arguments)
    reserved.difference_update(_SAME_MEANING)
    keys = _offer(core).keys
    keys.pop("device", None)  # RecBole sets it itself
    return {name: f"model_{key}" if name in reserved else key for name, key in keys.items()}


def _offer(core: type[Recommender]) -> Offer:
    return Offer(core.__name__, core, _RECBOLE_NAMES)
