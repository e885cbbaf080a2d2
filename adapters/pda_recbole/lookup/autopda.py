"""Where RecBole looks for the model of this name."""

from pda_recbole.auto import AutoPDA

__all__ = ["AutoPDA"]
