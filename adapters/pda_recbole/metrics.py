"""Our metrics under RecBole's `metrics:`. Its collector keeps no user ids, so we collect too."""

from functools import cached_property, partial, wraps
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from pda_plugins.adapter import InputError, Interactions, evaluate, find, registered
from pda_recbole.dataset import pairs_of, repeats_a_pair, training_log
from pda_recbole.valid_metric import OUR_METRICS, result_names

_LISTS = "pda.lists"


class CollectedLists:
    """The lists of one evaluation, batch by batch."""

    def __init__(self, config: Any, dataset: Any, train: Interactions, hidden: Any) -> None:
        self._config, self._dataset, self._train, self._hidden = config, dataset, train, hidden
        self._batches: list[tuple[torch.Tensor, ...]] = []
        # Our metrics rank training items only, and RecBole numbers those of all parts.
        self._untrained = torch.from_numpy(
            find(train.item_ids, dataset.field2id_token[dataset.iid_field]) < 0
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # the collector copies what it hands to the metrics

    def add(self, scores: torch.Tensor, interaction: Any) -> None:
        scores = scores.masked_fill(self._untrained.to(scores.device), -torch.inf)
        top = torch.topk(scores, min(max(self._config["topk"]), scores.shape[1]))
        self._batches.append((interaction[self._dataset.uid_field], top.indices, top.values))

    @cached_property
    def summary(self) -> dict[str, float]:
        dataset = self._dataset
        users, items, scores = (
            torch.cat(c).cpu().numpy() for c in zip(*self._batches, strict=True)
        )
        # A sequential model can have several lists for a user; the first one is judged.
        users, first = np.unique(users, return_index=True)
        rows, ranks = np.nonzero(scores[first] > -np.inf)
        lists = {
            "user": dataset.id2token(dataset.uid_field, users[rows]),
            "item": dataset.id2token(dataset.iid_field, items[first][rows, ranks]),
            "rank": ranks + 1,
        }
        asked = {name.lower() for name in self._config["metrics"]}
        held_out, hidden = pairs_of(dataset), pairs_of(self._hidden) if self._hidden else None
        return evaluate(
            pd.DataFrame(lists),
            self._train,
            held_out,
            self._config["topk"],
            validation=hidden,
            metrics=[name for name in registered("metric") if name.lower() in asked],
            # In RecBole, a held-out pair that the user had before is always a hit.
            repeats=self._config["repeatable"] or repeats_a_pair(held_out, self._train, hidden),
        ).summary


class CoreMetric:
    """One of the core's metrics, in the shape that RecBole's evaluator calls."""

    def __init__(self, name: str, config: Any) -> None:
        if set(config["eval_args"]["mode"].values()) != {"full"}:
            raise InputError(f"{name} needs lists over all items: set mode: full in eval_args.")
        self._name, self._decimals = name, config["metric_decimal_place"]

    def calculate_metric(self, collected: Any) -> dict[str, float]:
        return {
            name.lower(): round(value, self._decimals)
            for name, value in collected.get(_LISTS).summary.items()
            if name.startswith((f"{self._name}@", f"{self._name}_"))
        }


def register_metrics(register: ModuleType) -> None:
    """Add each metric whose name RecBole does not use itself."""
    ranking = register.metric_types["recall"]
    for name, metric in registered("metric").items():
        key = name.lower()
        if key not in register.metrics_dict:
            register.metrics_dict[key] = partial(CoreMetric, name)
            register.metric_information[key], register.metric_types[key] = [_LISTS], ranking
            OUR_METRICS[key] = metric
            if not metric.higher_is_better:
                register.smaller_metrics.extend(result_names(key))


def _training_log(held_out: Any, sampler: Any) -> Interactions:
    """The parts of a split that the user made by hand do not know their training rows."""
    if hasattr(held_out, "pda_training"):
        return training_log(held_out)
    if not hasattr(sampler, "datasets"):
        raise InputError("Our metrics need the training rows. Split with data_preparation.")
    return training_log(sampler.datasets[0])


def extend_evaluation(trainer_class: type[Any], collector_class: type[Any]) -> None:
    stock_evaluate, stock_collect = trainer_class.evaluate, collector_class.eval_batch_collect

    @wraps(stock_evaluate)
    def evaluate_with_lists(self: Any, eval_data: Any, *args: Any, **kwargs: Any) -> Any:
        if eval_data and self.eval_collector.register.need(_LISTS):
            dataset, sampler = eval_data._dataset, eval_data._sampler
            if getattr(self, "_pda_train", (None,))[0] is not dataset:
                self._pda_train = (dataset, _training_log(dataset, sampler))
            hides_validation = sampler.phase == "test" and hasattr(sampler, "datasets")
            hidden = sampler.datasets[1] if hides_validation else None
            lists = CollectedLists(self.config, dataset, self._pda_train[1], hidden)
            self.eval_collector.data_struct.set(_LISTS, lists)
        return stock_evaluate(self, eval_data, *args, **kwargs)

    @wraps(stock_collect)
    def collect(self: Any, scores: torch.Tensor, interaction: Any, *args: Any) -> None:
        if _LISTS in self.data_struct:
            self.data_struct[_LISTS].add(scores, interaction)
        stock_collect(self, scores, interaction, *args)

    trainer_class.evaluate, collector_class.eval_batch_collect = evaluate_with_lists, collect
