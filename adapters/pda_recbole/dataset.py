"""RecBole's data sets as our logs, and our stage split for any of its models."""

import inspect
import logging
from functools import wraps
from typing import Any

import numpy as np
import torch

from pda_plugins import InputError, Interactions, Split, stage_split
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import unknown_name
from pda_recbole.config import ADDED_TIME, model_has_stages, needs_times, stage_settings

# RecBole casts timestamps to float32, whose steps are 128 s at today's dates. Its own column must
# stay so, or its time-ordered splits would differ between our models and the others.
EXACT_TIME = "pda_exact_time"


def to_log(dataset: Any, users: Any, items: Any, **other_fields: Any) -> Interactions:
    """Pairs of the data set's internal ids, as a log of its tokens."""
    tokens = (dataset.field2id_token[field] for field in (dataset.uid_field, dataset.iid_field))
    return Interactions.from_codes(np.asarray(users), np.asarray(items), *tokens, **other_fields)


def training_log(dataset: Any) -> Interactions:
    """The training rows of the split that `dataset` is a part of, or else its own rows."""
    rows, edges, cut_in_time = getattr(dataset, "pda_training", (dataset.inter_feat, None, None))
    users, items, times = rows[dataset.uid_field], rows[dataset.iid_field], times_of(dataset, rows)
    return to_log(
        dataset, users, items, timestamps=times, stage_edges=edges, cut_in_time=cut_in_time
    )


def mark_training(
    parts: list[Any], rows: Any, edges: Array | None, cut_in_time: bool | None
) -> None:
    """Let each part find the training rows. A plain tuple keeps RecBole's pickles free of us."""
    for part in parts:
        part.pda_training = (rows, edges, cut_in_time)


def times_of(dataset: Any, rows: Any) -> Array | None:
    field = EXACT_TIME if EXACT_TIME in rows else dataset.time_field
    if field not in rows:
        return None
    is_float = field == EXACT_TIME or dataset.field2type[field].value == "float"
    if not is_float or rows[field].ndim != 1:
        return None
    return np.asarray(torch.as_tensor(rows[field]).cpu(), np.float64)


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
            mark_training(parts, parts[0].inter_feat, None, _is_cut_in_time(self, parts))
            return parts
        self._change_feat_format()
        split = _stage_split(self, settings)
        # Our metrics need the exact times, even where the model must not see the column.
        training_rows = self.inter_feat[torch.from_numpy(split.rows[0])]
        if not model_has_stages(self.config):
            self._del_col(self.inter_feat, EXACT_TIME)
        self._drop_unused_col()
        parts = [self.copy(self.inter_feat[torch.from_numpy(rows)]) for rows in split.rows]
        mark_training(parts, training_rows, split.train.stage_edges, cut_in_time=True)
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
    split = stage_split(training_log(dataset), **{"seed": dataset.config["seed"]} | settings)
    logging.getLogger().info(repr(split))
    return split


def _is_cut_in_time(dataset: Any, parts: list[Any]) -> bool | None:
    """Whether the test rows follow the training rows.

    The rows decide, since a split's name does not: TS is a cut in time under `order: TO`, and
    under `order: RO` it gives each user's test places to random rows.
    """
    is_ready_made = dataset.benchmark_filename_list is not None
    if not is_ready_made and dataset.config["eval_args"]["order"] == "RO":
        return False
    times = [times_of(dataset, part.inter_feat) for part in parts if len(part)]
    train, test = times[0], times[-1]
    if len(times) < 2 or train is None or test is None:
        return None
    end, start = train.max(), test.min()
    if not is_ready_made:
        end, start = np.float32(end), np.float32(start)  # as RecBole saw them when it sorted
    return bool(end <= start)
