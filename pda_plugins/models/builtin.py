"""Registers our own models and backbones."""

from typing import Any

from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.families.adjusted import Adjusted
from pda_plugins.models.families.auto import AutoPDA
from pda_plugins.models.families.buy_again import BuyAgain
from pda_plugins.models.families.dice import DICE
from pda_plugins.models.families.dmf import DMF
from pda_plugins.models.families.factor_options import Backbone
from pda_plugins.models.families.knn import UserKNN
from pda_plugins.models.families.pairwise import BPRMF, PD, PDA, PDG
from pda_plugins.models.families.popular import DecayPop, MostPop, MostRecent
from pda_plugins.models.families.stage_biases import BPRMFtPop
from pda_plugins.models.rerankers.budgeted import Budgeted
from pda_plugins.models.rerankers.calibration import CalibratedPopularity
from pda_plugins.models.rerankers.compensation import PopularityCompensation
from pda_plugins.models.rerankers.xquad import XQuAD
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_models() -> dict[str, type[Recommender]]:
    learners = (AutoPDA, PDA, PD, PDG, BPRMF, BPRMFtPop, DICE, UserKNN, DMF)
    baselines = (MostPop, MostRecent, DecayPop, BuyAgain)
    wrappers = (Adjusted, XQuAD, PopularityCompensation, CalibratedPopularity, Budgeted)
    return {cls.__name__: cls for cls in (*learners, *baselines, *wrappers)}


@hookimpl
def pda_backbones() -> dict[str, Backbone]:
    def on_demand(name: str) -> Backbone:
        def build(train: Interactions, options: Any) -> Any:
            from pda_plugins.models.families.neural import backbones  # loads torch

            return getattr(backbones, name)(train, options)

        return build

    return {name: on_demand(name) for name in ("MF", "LightGCN")}
