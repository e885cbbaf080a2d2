"""Making a fitted model's lists and judging them, alike for validation and for test."""

import time

from pda_plugins.data.interactions import Interactions
from pda_plugins.evaluation.degeneracy import with_signs
from pda_plugins.evaluation.evaluator import Evaluation, evaluate
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.study.cells import ListRules


def hides_seen(model: Recommender, train: Interactions) -> bool:
    """Seen items stay in the lists only if both the split and the model are for repeats."""
    return not (train.repeats and model.record.task.repeats)


def judge(
    model: Recommender,
    rows: Interactions,
    judging: ListRules,
    hidden: Interactions | None = None,
    with_degeneracy: bool = False,
) -> tuple[Evaluation, dict[str, float]]:
    """The evaluation on `rows`, and the seconds of ranking and of evaluating."""
    start = time.perf_counter()
    exclude_seen = hides_seen(model, model.log)
    lists = model.recommend(
        rows.user_ids,
        max(judging.k),
        exclude_seen=exclude_seen,
        unknown="skip",
        exclude=hidden if exclude_seen else None,
        ties=judging.ties,
    )
    ranked = time.perf_counter()
    has_rmse = model.predicts_ratings and rows.ratings is not None
    evaluation = evaluate(
        lists,
        model.log,
        rows,
        judging.k,
        validation=hidden,
        predictions=model.predict(rows) if has_rmse else None,
        min_rating=judging.min_rating,
    )
    if with_degeneracy:
        evaluation = with_signs(evaluation, lists, model.log, hidden, max(judging.k))
    return evaluation, {"rank": ranked - start, "evaluate": time.perf_counter() - ranked}
