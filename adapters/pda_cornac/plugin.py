"""Registers Cornac as a framework, without importing it."""

from pda_plugins.adapter import Framework
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    return {"cornac": Framework("cornac", "pda_cornac.bridge", ("PDA", "BPR"))}
