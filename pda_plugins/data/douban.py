"""The Douban folder that Zhang et al. (2021) publish, which is already split."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pda_plugins.data.errors import InputError
from pda_plugins.data.reading import read_interactions
from pda_plugins.data.split import Split

_FILES = ("train_with_time.txt", "valid.txt", "test.txt")


def is_douban(path: Path) -> bool:
    """Whether this is a folder, and not one of Parquet files."""
    return path.is_dir() and not any(path.rglob("*.parquet"))


def read_douban(folder: Path) -> Split:
    """Training rows are `user item stage stars`. A held-out line is a user, then their items."""
    paths = [folder / name for name in _FILES]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. Give a log file, or the folder of Zhang et al. "
            f"with {', '.join(_FILES)}."
        )
    train = read_interactions(paths[0], user=1, item=2, timestamp=3, rating=4)
    stages = np.unique(train.times("The Douban folder"))
    split = Split(
        train, *(read_interactions(path, layout="wide", header=False) for path in paths[1:])
    )
    edges = np.append(stages, stages[-1] + 1)
    split.train = replace(split.train, stage_edges=edges, cut_in_time=True)
    split.description = "the authors' split"
    return split
