"""Registers Cornac as a framework, without importing it."""

from pda_plugins.adapter import Framework, hookimpl


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    return {"cornac": Framework("cornac", "pda_cornac.bridge", ("PDA", "BPR"))}
