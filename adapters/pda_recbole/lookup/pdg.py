"""Where RecBole looks for the model of this name."""

from pda_recbole.models import PDG

__all__ = ["PDG"]
