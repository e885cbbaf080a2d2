"""Registers our own models and backbones."""

from typing import Any

from pda_plugins.data.interactions import Interactions
from pda_plugins.models.adjusted import Adjusted
from pda_plugins.models.auto import AutoPDA
from pda_plugins.models.base import Recommender
from pda_plugins.models.dice import DICE
from pda_plugins.models.dmf import DMF
from pda_plugins.models.factor_options import Backbone
from pda_plugins.models.knn import UserKNN
from pda_plugins.models.pairwise import BPRMF, PD, PDA, PDG
from pda_plugins.models.popular import DecayPop, MostPop, MostRecent
from pda_plugins.models.reranking import PopularityCompensation, XQuAD
from pda_plugins.models.stage_biases import BPRMFtPop
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_models() -> dict[str, type[Recommender]]:
    learners = (AutoPDA, PDA, PD, PDG, BPRMF, BPRMFtPop, DICE, UserKNN, DMF)
    others = (MostPop, MostRecent, DecayPop, Adjusted, XQuAD, PopularityCompensation)
    return {cls.__name__: cls for cls in (*learners, *others)}


@hookimpl
def pda_backbones() -> dict[str, Backbone]:
    def on_demand(name: str) -> Backbone:
        def build(train: Interactions, options: Any) -> Any:
            from pda_plugins.models.neural import backbones  # loads torch

            return getattr(backbones, name)(train, options)

        return build

    return {name: on_demand(name) for name in ("MF", "LightGCN")}
