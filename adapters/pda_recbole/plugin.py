"""Registers RecBole as a framework, without importing it."""

from pda_plugins.models.framework import Framework
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    framework = Framework("recbole", "pda_recbole.bridge", ("PDA", "BPR"), "pda_recbole.launcher")
    return {"recbole": framework}
