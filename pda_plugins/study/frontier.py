"""What less bias costs: accuracy against a bias metric, with a curve for each method."""

from collections.abc import Iterable

import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.replay import Replay
from pda_plugins.data.split import Split
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.study.cells import ListRules
from pda_plugins.study.curves import PRICES, Question
from pda_plugins.study.steering import obstacle_to_prices
from pda_plugins.study.tracing import trace


def frontier(
    model: Recommender,
    split: Split,
    metric: str = "Gini",
    *,
    methods: Iterable[str] | None = None,
    k: int = 20,
    min_rating: float | None = None,
) -> pd.DataFrame:
    """Test accuracy against a bias metric, with a row for each setting of each method.

    `model` is fitted on `split.train`, or else a copy of it will be. Nothing is trained after
    that. `metric` may also be a budget, such as "Gini<=0.9", which each method then also tries
    to meet with its gentlest setting.

    `methods` picks from "prices", "exponent", "Adjusted", "XQuAD", "PopularityCompensation" and
    "CalibratedPopularity". "exponent" lowers the model's own `inference_gamma`, and stands for
    Adjusted if it has none. The default is every method that applies.

    The columns are `method`, the `setting` as text and its `value`, the figures, and
    `recall_kept`. Each method's first row is the model as it is.
    """
    question = Question.read(metric, methods, k)
    check_split(split, question)
    if not isinstance(model, Recommender):
        raise InputError(
            f"frontier takes one of our recommenders, not {model!r:.60}. Name one with "
            "build_model, or pass a framework's fitted model through its adapter's as_recommender."
        )
    if not model.is_fitted:
        model = model.unfitted().fit(split.train, split.validation)
    is_same_task = bool(model.log.repeats) == bool(split.train.repeats)
    if not (is_same_task and model.was_fitted_on(split.train.distinct)):
        raise InputError(
            f"This {type(model).__name__} was not fitted on split.train, so it may know the test "
            "rows. Fit it on split.train, or pass model.unfitted()."
        )
    return trace(model, split, question, ListRules(min_rating=min_rating)).table


def check_split(split: Split, question: Question) -> None:
    if not isinstance(split, Split):
        raise InputError(
            f"A frontier needs one split, such as stage_split gives, not a {type(split).__name__}. "
            "For several folds, run a study with the key frontier."
        )
    if isinstance(split, Replay):
        raise InputError(
            "A frontier steers one fitted model, and in a replay the model changes at every step. "
            "Use the stage, time or rolling split."
        )
    if "_recent" in question.name and not split.train.cut_in_time:
        raise InputError(f"{question.name} needs a split that is one cut in time.")
    obstacle = obstacle_to_prices(split, question)
    if obstacle and PRICES in (question.methods or ()):
        raise InputError(f"{obstacle} Choose other methods.")
