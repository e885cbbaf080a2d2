"""Registers LensKit as a framework, without importing it."""

from pda_plugins.adapter import Framework, hookimpl


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    return {"lenskit": Framework("lenskit", "pda_lenskit.bridge", ("PDA", "ImplicitMF"))}
