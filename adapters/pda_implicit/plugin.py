"""Registers implicit as a framework, without importing it."""

from pda_plugins.adapter import Framework, hookimpl


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    return {"implicit": Framework("implicit", "pda_implicit.bridge", ("ALS",))}
