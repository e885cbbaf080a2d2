"""Registers our own models."""

from pda_plugins.models.base import Recommender
from pda_plugins.models.pairwise import BPRMF, PD, PDA, PDG
from pda_plugins.models.popular import DecayPop, MostPop, MostRecent
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_models() -> dict[str, type[Recommender]]:
    return {cls.__name__: cls for cls in (PDA, PD, PDG, BPRMF, MostPop, MostRecent, DecayPop)}
