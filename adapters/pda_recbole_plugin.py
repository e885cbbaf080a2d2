"""Registers RecBole as a framework.

The core imports this module whenever it loads its plugins. It stands outside `pda_recbole`, because
importing that package turns the hook on.
"""

import os
import sys

from pda_plugins.adapter import Framework, InputError, hookimpl


def _hook_is_off() -> bool:
    return os.environ.get("PDA_RECBOLE_HOOK") == "0" and "pda_recbole" not in sys.modules


class _RecBole(Framework):
    def require(self) -> None:
        super().require()
        if _hook_is_off():
            raise InputError(
                "PDA_RECBOLE_HOOK=0 keeps RecBole unchanged, but we need the hook to run it. "
                "Unset the variable, or in Python, import pda_recbole first."
            )


@hookimpl
def pda_frameworks() -> dict[str, Framework]:
    demo_models = () if _hook_is_off() else ("PDA", "BPR")
    framework = _RecBole("recbole", "pda_recbole.bridge", demo_models, "pda_recbole.launcher")
    return {"recbole": framework}
