"""LensKit's configurations mostly ignore a key that they do not know. We refuse it."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from pda_plugins.data.errors import unknown_name


def config_keys(component: type[Any]) -> list[str]:
    """The names, aliases included, that a component's configuration takes."""
    config = component.config_class()
    if dataclasses.is_dataclass(config):
        return [field.name for field in dataclasses.fields(config)]
    fields = getattr(config, "model_fields", {})
    aliases = (getattr(field.validation_alias, "choices", []) for field in fields.values())
    return [*fields, *(alias for choices in aliases for alias in choices)]


def check_keys(component: type[Any], given: Iterable[str]) -> None:
    known = config_keys(component)
    for key in given:
        if key not in known:
            raise unknown_name(f"{component.__name__} option", key, known)
