"""RecBole's data sets as our logs, and our stage split for any of its models."""

import inspect
import logging
from functools import wraps
from typing import Any

import numpy as np
import torch

from pda_plugins.adapter import (
    Array,
    InputError,
    Interactions,
    Split,
    pair_places,
    running_period,
    stage_split,
    unknown_name,
)
from pda_recbole.config import ADDED_TIME, model_reads_times, needs_times
from pda_recbole.task import stage_settings, stated_repeats

# RecBole casts timestamps to float32, whose steps are 128 s at today's dates. Its own column must
# stay so, or its time-ordered splits would differ between our models and the others.
EXACT_TIME = "pda_exact_time"


def to_log(dataset: Any, users: Any, items: Any, **other_fields: Any) -> Interactions:
    """Pairs of the data set's internal ids, as a log of its tokens."""
    tokens = (dataset.field2id_token[field] for field in (dataset.uid_field, dataset.iid_field))
    return Interactions.from_codes(np.asarray(users), np.asarray(items), *tokens, **other_fields)


def pairs_of(dataset: Any) -> Interactions:
    rows = dataset.inter_feat
    return to_log(dataset, rows[dataset.uid_field], rows[dataset.iid_field])


def training_log(dataset: Any, with_ratings: bool = False) -> Interactions:
    """The training rows of the split that `dataset` is a part of, or else its own rows."""
    if hasattr(dataset, "pda_log"):  # it was made from this log
        return dataset.pda_log
    rows, edges, cut_in_time = getattr(dataset, "pda_training", (dataset.inter_feat, None, None))
    config = dataset.config
    repeats = stated_repeats(config["repeats"], config["eval_args"])
    if repeats is None and stage_settings(config["eval_args"]) is None:
        repeats = config["repeatable"]
    return to_log(
        dataset,
        rows[dataset.uid_field],
        rows[dataset.iid_field],
        ratings=_numbers(dataset, rows, config["RATING_FIELD"]) if with_ratings else None,
        timestamps=times_of(dataset, rows),
        stage_edges=edges,
        cut_in_time=cut_in_time,
        horizon=getattr(dataset, "pda_horizon", None),
        repeats=bool(repeats),
    )


def _mark_training(
    parts: list[Any],
    rows: Any,
    edges: Array | None,
    cut_in_time: bool | None,
    horizon: float | None,
) -> None:
    """Let each part find the training rows. Plain values keep RecBole's pickles free of us."""
    for part in parts:
        part.pda_training, part.pda_horizon = (rows, edges, cut_in_time), horizon


def times_of(dataset: Any, rows: Any) -> Array | None:
    return _numbers(dataset, rows, EXACT_TIME if EXACT_TIME in rows else dataset.time_field)


def _numbers(dataset: Any, rows: Any, field: str) -> Array | None:
    if field not in rows:
        return None
    is_float = field == EXACT_TIME or dataset.field2type[field].value == "float"
    if not is_float or rows[field].ndim != 1:
        return None
    return np.asarray(torch.as_tensor(rows[field]).cpu(), np.float64)


def repeats_a_pair(held_out: Interactions, *earlier: Interactions | None) -> bool:
    return any(log is not None and pair_places(log, held_out)[1].any() for log in earlier)


def no_times(dataset: Any, needed_by: str, remedy: str = "") -> InputError:
    return InputError(
        f"{needed_by} needs timestamps, and no float column {dataset.time_field!r} was loaded. "
        f"Add it to the .inter file and to load_col, or name yours in TIME_FIELD. {remedy}".strip()
    )


def extend_dataset(dataset_class: type[Any]) -> None:
    stock_dedupe = dataset_class._remove_duplication
    stock_format, stock_build = dataset_class._change_feat_format, dataset_class.build

    @wraps(stock_dedupe)
    def remove_duplication(self: Any) -> None:
        # It sorts by time if that is loaded. A column that we added must not change the split.
        time_field = self.time_field
        if self.config[ADDED_TIME] and stage_settings(self.config["eval_args"]) is None:
            self.time_field = None
        stock_dedupe(self)
        self.time_field = time_field

    @wraps(stock_format)
    def change_feat_format(self: Any) -> None:
        wanted = needs_times(self.config, self.config["eval_args"])
        column = self.inter_feat.get(self.time_field) if wanted else None
        stock_format(self)
        if column is not None and column.dtype == np.float64:
            self.inter_feat[EXACT_TIME] = torch.from_numpy(column.to_numpy(copy=True))
            self.copy_field_property(EXACT_TIME, self.time_field)

    @wraps(stock_build)
    def build(self: Any) -> list[Any]:
        settings = stage_settings(self.config["eval_args"])
        if settings is None:
            parts = stock_build(self)
            if self.config["repeats"] is False:
                _refuse_repeats([pairs_of(part) for part in parts if len(part)])
            _mark_training(parts, parts[0].inter_feat, None, *_time_ahead(self, parts))
            return parts
        self._change_feat_format()
        split = _stage_split(self, settings)
        # Our metrics need the exact times, even where the model must not see the column.
        training_rows = self.inter_feat[torch.from_numpy(split.rows[0])]
        if not model_reads_times(self.config):
            self._del_col(self.inter_feat, EXACT_TIME)
        self._drop_unused_col()
        parts = [self.copy(self.inter_feat[torch.from_numpy(rows)]) for rows in split.rows]
        _mark_training(parts, training_rows, split.train.stage_edges, True, split.train.horizon)
        return parts

    dataset_class._remove_duplication = remove_duplication
    dataset_class._change_feat_format, dataset_class.build = change_feat_format, build


def _stage_split(dataset: Any, settings: dict[str, Any]) -> Split:
    known = list(inspect.signature(stage_split).parameters)[1:]
    unknown = [name for name in settings if name not in known]
    if unknown:
        raise unknown_name("setting of the stage split", unknown[0], known)
    if dataset.benchmark_filename_list is not None:
        raise InputError("benchmark_filename is a split already: remove it or the stage split.")
    if EXACT_TIME not in dataset.inter_feat:
        raise no_times(dataset, "The stage split")
    log = training_log(dataset)
    settings = {"seed": dataset.config["seed"]} | settings | {"repeats": log.repeats}
    split = stage_split(log, **settings)
    logging.getLogger().info(repr(split))
    return split


def _refuse_repeats(parts: list[Interactions]) -> None:
    if any(repeats_a_pair(part, *parts[:number]) for number, part in enumerate(parts)):
        raise InputError(
            "repeats is False, but this split holds out pairs that an earlier part has, and "
            "RecBole counts them as hits. Use rm_dup_inter: first or the stage split, or take "
            "them out of the benchmark files."
        )


def _time_ahead(dataset: Any, parts: list[Any]) -> tuple[bool | None, float | None]:
    """Whether the test rows follow the training rows and, if so, for how long.

    The rows decide, since a split's name does not: TS is a cut in time under `order: TO`, and
    under `order: RO` it gives each user's test places to random rows.
    """
    is_ready_made = dataset.benchmark_filename_list is not None
    if not is_ready_made and dataset.config["eval_args"]["order"] == "RO":
        return False, None
    times = [times_of(dataset, part.inter_feat) for part in parts if len(part)]
    if len(times) < 2 or times[0] is None or times[-1] is None:
        return None, None
    train, test = times[0], times[-1]
    if is_ready_made:
        is_cut = _timed(train).precedes(_timed(test))
    else:  # as RecBole saw them when it sorted
        is_cut = bool(np.float32(train.max()) <= np.float32(test.min()))
    if not is_cut:
        return False, None
    horizon = float(running_period(test).last - running_period(train).last)
    return True, horizon if horizon > 0 else None


def _timed(times: Array) -> Interactions:
    """A log that has these times, and one user and item."""
    codes = np.zeros(len(times), np.int32)
    return Interactions.from_codes(codes, codes, [0], [0], timestamps=times)
