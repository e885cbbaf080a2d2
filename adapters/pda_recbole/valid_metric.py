"""Our metrics as RecBole's `valid_metric`: which epoch is the best one."""

from types import ModuleType
from typing import Any

from pda_plugins.adapter import InputError, Metric

OUR_METRICS: dict[str, Metric] = {}  # those that RecBole has been given, by lower-case name


def result_names(key: str) -> list[str]:
    """The names, before "@k", under which one of our metrics can stand in RecBole's results."""
    metric = OUR_METRICS[key]
    names = [f"{key}_{part}".lower() for part in metric.parts] or [key]
    if metric.also_recent:
        names += [f"{name}_recent" for name in names]
    return names


def _our_key(valid_metric: str) -> str | None:
    """The metric of ours that a name such as "PL_recent@10" belongs to."""
    name = valid_metric.partition("@")[0].lower()
    return next((key for key in OUR_METRICS if name == key or name in result_names(key)), None)


def check_direction(given: dict[str, Any]) -> None:
    """RecBole sets `valid_metric_bigger` itself, over whatever the user gave."""
    key, bigger = _our_key(str(given.get("valid_metric"))), given.get("valid_metric_bigger")
    if key is not None and bigger not in (None, OUR_METRICS[key].higher_is_better):
        raise InputError(
            f"valid_metric_bigger is {bigger}, which is not the direction of "
            f"{given['valid_metric']}. Remove it: RecBole takes the direction from the metric."
        )


def extend_valid_score(trainer_module: ModuleType) -> None:
    stock = trainer_module.calculate_valid_score

    def calculate_valid_score(results: dict[str, float], valid_metric: str | None = None) -> float:
        key = _our_key(valid_metric or "")
        if key is not None and valid_metric not in results:
            raise InputError(
                f"valid_metric is {valid_metric}, but validation gives {', '.join(results)}. Name "
                "the metric in metrics and its k in topk; _recent also needs a split in time."
            )
        score = stock(results, valid_metric)
        unbiased = None if key is None else OUR_METRICS[key].unbiased
        return score if unbiased is None else abs(score - unbiased)

    vars(trainer_module)["calculate_valid_score"] = calculate_valid_score
