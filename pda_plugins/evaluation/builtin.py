"""Registers our own metrics."""

from typing import Any

from pda_plugins.evaluation import accuracy, item_bias, user_bias
from pda_plugins.evaluation.metric import Metric, Metrics
from pda_plugins.plugins import hookimpl


@hookimpl
def pda_metrics() -> Metrics:
    of_repeats: dict[str, Any] = {
        "higher_is_better": True,
        "needs_test": True,
        "needs_repeats": True,
    }
    tenths = tuple(map(str, range(1, 11)))
    return {
        "Recall": Metric(accuracy.recall, higher_is_better=True, needs_test=True),
        "Precision": Metric(accuracy.precision, higher_is_better=True, needs_test=True),
        "HR": Metric(accuracy.hit_rate, higher_is_better=True, needs_test=True),
        "NDCG": Metric(accuracy.ndcg, higher_is_better=True, needs_test=True),
        "Recall_new": Metric(accuracy.recall_of_new, **of_repeats),
        "Recall_repeat": Metric(accuracy.recall_of_repeats, **of_repeats),
        "ARP": Metric(user_bias.average_popularity, also_recent=True),
        "PL": Metric(user_bias.popularity_lift, also_recent=True, unbiased=0),
        "PopCorr": Metric(item_bias.popularity_correlation, also_recent=True, unbiased=0),
        "Coverage": Metric(item_bias.coverage, higher_is_better=True),
        "Gini": Metric(item_bias.gini),
        "Entropy": Metric(item_bias.entropy, higher_is_better=True),
        "APLT": Metric(user_bias.tail_share, higher_is_better=True),
        "TailCoverage": Metric(item_bias.tail_coverage, higher_is_better=True),
        "RecRate": Metric(item_bias.recommendation_rate, parts=tenths, unbiased=0.1),
        "RecRateStd": Metric(item_bias.recommendation_rate_spread),
        "PopRSP": Metric(item_bias.statistical_parity),
        "PopREO": Metric(item_bias.equal_opportunity, needs_test=True),
        "DeltaGAP": Metric(user_bias.delta_gap, parts=user_bias.USER_GROUPS, unbiased=0),
        "UPD": Metric(user_bias.popularity_deviation),
    }
