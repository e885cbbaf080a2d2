"""LensKit mostly ignores a key that it does not know or cannot honour. We refuse it."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from lenskit.config.common import EmbeddingSizeMixin
from lenskit.training import TrainingOptions

from pda_plugins.adapter import InputError, unknown_name


def config_keys(component: type[Any]) -> dict[str, str]:
    """Each name that a component's configuration takes, with the field that it sets."""
    config = component.config_class()
    keys = {}
    if dataclasses.is_dataclass(config):
        keys = {field.name: field.name for field in dataclasses.fields(config)}
    for name, field in getattr(config, "model_fields", {}).items():
        keys |= dict.fromkeys([name, *getattr(field.validation_alias, "choices", [])], name)
    if isinstance(config, type) and issubclass(config, EmbeddingSizeMixin):
        keys["embedding_size_exp"] = "embedding_size"
    return keys


def check_keys(component: type[Any], given: Iterable[str], handed_on: Iterable[str] = ()) -> None:
    """`handed_on` are the names that the component passes to another library."""
    known = {key: key for key in handed_on} | config_keys(component)
    set_by: dict[str, str] = {}
    for key in given:
        if key not in known:
            raise unknown_name(f"{component.__name__} option", key, known)
        other = set_by.setdefault(known[key], key)
        if other != key:
            raise InputError(f"{component.__name__}: {other} and {key} set the same option.")


def check_cpu(scorer: str, options: TrainingOptions) -> None:
    if options.device is not None and str(options.device) != "cpu":
        raise InputError(
            f"{scorer} trains on the CPU alone, and the training options have "
            f"device={options.device!r}. Leave that out."
        )
