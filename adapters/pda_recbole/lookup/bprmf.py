"""Where RecBole looks for the model of this name."""

from pda_recbole.models import BPRMF

__all__ = ["BPRMF"]
