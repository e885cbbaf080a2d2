"""Judging what a running system would have served: lists, then the step's rows, and so on."""

import time
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import grow
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import pair_places
from pda_plugins.data.replay import Replay
from pda_plugins.evaluation.degeneracy import with_signs
from pda_plugins.evaluation.evaluator import Evaluation, evaluate
from pda_plugins.evaluation.pooling import pool_steps
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.refitting import choose_and_refit
from pda_plugins.models.families.popular import DecayPop
from pda_plugins.study.cells import ListRules
from pda_plugins.study.judge import hides_seen


class Replayed(NamedTuple):
    """`model` is as it was first fitted, and `steps` has each step's summary by its number."""

    model: Recommender
    evaluation: Evaluation
    steps: dict[str, dict[str, float]]
    seconds: dict[str, float]


def replay(unfitted: Recommender, split: Replay, judging: ListRules) -> Replayed:
    start = time.perf_counter()
    model = first = choose_and_refit(unfitted, split.train)
    seconds = {"fit": time.perf_counter() - start, "rank": 0.0, "update": 0.0}
    shared = {name: getattr(model.options, name) for name in ("seed", "threads")}
    fallback = choose_and_refit(DecayPop(**shared), split.train)
    results = {}
    for number, step in enumerate(split.steps, 1):
        past = fallback.log
        rows = step if past.repeats else step.take(~pair_places(past, step)[1])
        start = time.perf_counter()
        if _has_hits_to_find(rows, judging.min_rating):
            results[str(number)] = _judge_step(model, fallback, rows, judging)
        seconds["rank"] += time.perf_counter() - start
        if number < len(split.steps):
            start = time.perf_counter()
            growth = grow(model.log, step)
            model = model.refitted(growth.log) if split.refit else model.after(growth)
            seconds["update"] += time.perf_counter() - start
            fallback = fallback.after(grow(past, step))
    if not results:
        raise InputError(
            "No replayed row can be a hit: each repeats a pair, or is rated below min_rating."
        )
    summaries = {number: result.summary for number, result in results.items()}
    return Replayed(first, pool_steps(list(results.values())), summaries, seconds)


def _has_hits_to_find(rows: Interactions, min_rating: float | None) -> bool:
    if min_rating is None or rows.ratings is None:
        return len(rows) > 0
    return bool((rows.ratings >= min_rating).any())


def _judge_step(
    model: Recommender, fallback: Recommender, rows: Interactions, judging: ListRules
) -> Evaluation:
    """A user for whom the model has no list gets the fallback's."""
    past, users, k = fallback.log, rows.user_ids, max(judging.k)
    unknown = "skip" if model.expected_popularity() is None else "popular"
    exclude_seen = hides_seen(model, past)
    lists = model.recommend(users, k, None, exclude_seen, unknown, ties=judging.ties)
    unserved = users[find(pd.Index(lists["user"].unique()), users) < 0]
    if len(unserved):
        others = fallback.recommend(unserved, k, None, exclude_seen, "popular", ties=judging.ties)
        cut_in_tie = lists.attrs["cut_in_tie"] * (1 - len(unserved) / len(users))
        lists = pd.concat([lists, others], ignore_index=True) if len(lists) else others
        lists.attrs["cut_in_tie"] = cut_in_tie
    result = evaluate(lists, past, rows, judging.k, min_rating=judging.min_rating)
    result = with_signs(result, lists, past, None, k)

    is_new = find(past.user_ids, result.per_user["user"]) < 0
    for cutoff in judging.k:
        for group, members in (("new_users", is_new), ("known_users", ~is_new)):
            recalls = result.per_user[f"Recall@{cutoff}"].where(members)
            result.per_user[f"Recall_{group}@{cutoff}"] = recalls
            result.summary[f"Recall_{group}@{cutoff}"] = float(recalls.mean())
    return replace(result, counts=result.counts | {"fallback_lists": len(unserved)})
