"""Where RecBole looks for the model of this name."""

from pda_recbole.models import PD

__all__ = ["PD"]
