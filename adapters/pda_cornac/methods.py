"""The stage split as a Cornac evaluation method."""

import math
from typing import Any

import pandas as pd
from cornac.eval_methods import BaseMethod

from pda_cornac.dataset import to_dataset
from pda_cornac.metrics import evaluate_with_bias
from pda_plugins.adapter import InputError, stage_split

_MODALITIES = [
    name
    for name, member in vars(BaseMethod).items()
    if isinstance(member, property) and member.fset
]


class StageSplit(BaseMethod):
    """`pda_plugins.stage_split` for `Experiment`, on (user, item, rating, timestamp) tuples.

    `data` may also be a path, a DataFrame or `Interactions`. Every test row is a hit unless
    `rating_threshold` is set, every seen item is hidden whatever its rating, and `BiasMetric`s
    work. With `repeats`, no item is hidden, and one that a user has again is a hit. `split` holds
    the core's split. Other keywords are `BaseMethod`'s modalities.
    """

    eval = staticmethod(evaluate_with_bias)

    def __init__(
        self,
        data: Any,
        n_stages: int = 10,
        min_count: int = 1,
        seed: int = 0,
        *,
        validation_share: float = 0.3,
        stage_by: str = "time",
        filter_on: str = "train",
        repeats: bool = False,
        rating_threshold: float = -math.inf,
        verbose: bool = False,
        fmt: str = "UIRT",
        exclude_unknowns: bool = True,
        **modalities: Any,
    ) -> None:
        super().__init__(data, fmt, rating_threshold, seed, exclude_unknowns, verbose, **modalities)
        if "horizon" in modalities:
            raise InputError(
                "StageSplit's horizon is its last stage, so set n_stages. A model can be given a "
                "horizon of its own."
            )
        if not isinstance(repeats, bool):
            raise InputError(f"StageSplit's repeats must be True or False, not {repeats!r}.")
        for name in modalities:
            if name not in _MODALITIES:
                raise InputError(f"StageSplit has no option {name!r}.")
        if fmt != "UIRT":
            raise InputError(f"StageSplit needs timestamps, so fmt must be 'UIRT', not {fmt!r}.")
        if not exclude_unknowns:
            raise InputError(
                "StageSplit drops the users and items that training lacks, so it cannot honour "
                "exclude_unknowns=False."
            )
        if isinstance(data, list | tuple):
            if not data or len(data[0]) != 4:
                raise InputError("StageSplit needs timestamps: read the data with fmt='UIRT'.")
            data = pd.DataFrame(data, columns=["user", "item", "rating", "timestamp"])
        options: dict[str, Any] = {"stage_by": stage_by, "filter_on": filter_on, "repeats": repeats}
        self.split = split = stage_split(
            data, n_stages, min_count, seed, validation_share=validation_share, **options
        )
        self.train_set = to_dataset(split.train, split.train, seed)
        self.test_set = to_dataset(split.test, split.train, seed)
        if split.validation is not None:
            self.val_set = to_dataset(split.validation, split.train, seed)
        self.global_uid_map, self.global_iid_map = self.train_set.uid_map, self.train_set.iid_map
        self._build_modalities()
        if verbose:
            print(split)
