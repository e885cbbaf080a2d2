"""Results as JSON."""

from typing import Any

from pydantic_core import to_json


def print_json(value: Any) -> None:
    """Print strict JSON, in which an undefined figure is null."""
    print(to_json(value, indent=2, inf_nan_mode="null").decode())
