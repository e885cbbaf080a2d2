"""Registers our own models."""

from pda_plugins.models.base import Recommender
from pda_plugins.models.dmf import DMF
from pda_plugins.models.knn import UserKNN
from pda_plugins.models.pairwise import BPRMF, PD, PDA, PDG
from pda_plugins.models.popular import DecayPop, MostPop, MostRecent
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_models() -> dict[str, type[Recommender]]:
    models = (PDA, PD, PDG, BPRMF, UserKNN, DMF, MostPop, MostRecent, DecayPop)
    return {cls.__name__: cls for cls in models}
