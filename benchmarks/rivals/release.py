"""AutoPDA of release 0.2.0 as a model of today. That release's own code does each fit."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import pda_plugins as pda
from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import find
from pda_plugins.engine.topk import Ranking, Request, rank_factors

COMMIT = "7d1cba3"
_HERE = Path(__file__).parent


@cache
def _worker() -> tuple["subprocess.Popen[str]", "tempfile.TemporaryDirectory[str]"]:
    """One process does all fits, since starting it takes longer than most of them."""
    folder = tempfile.TemporaryDirectory()
    command = ["git", "archive", COMMIT, "pda_plugins"]
    archive = subprocess.run(command, cwd=_HERE.parents[1], stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder.name, filter="data")
    process = subprocess.Popen(
        [sys.executable, "-P", _HERE / "release_worker.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": folder.name, "PDA_RECBOLE_HOOK": "0"},
    )
    return process, folder


def _fit_in_worker(arrays: dict[str, Any]) -> dict[str, Array]:
    process, folder = _worker()
    path = Path(folder.name, "exchange.npz")
    np.savez(path, **arrays)
    print(path, file=process.stdin, flush=True)
    if not process.stdout.readline():
        raise RuntimeError("Release 0.2.0 failed to fit. Its error is printed above.")
    with np.load(path) as fitted:
        return dict(fitted)


class ReleasedOptions(pda.Options):
    inference_gamma: float | None = None


class ReleasedAutoPDA(pda.Recommender):
    """An update is a new fit that keeps the chosen exponent. New users get the forecast."""

    options_class = ReleasedOptions
    tunes_itself = True

    def learn(self, train: pda.Interactions, validation: pda.Interactions | None) -> None:
        arrays = {"shape": (train.n_users, train.n_items), "seed": self.options.seed}
        if self.options.inference_gamma is not None:
            arrays["inference_gamma"] = self.options.inference_gamma
        if train.stage_edges is not None:
            arrays["stage_edges"] = train.stage_edges
        for part, rows in (("train", train), ("validation", validation)):
            if rows is not None:
                arrays[f"{part}_users"] = find(train.user_ids, rows.user_ids)[rows.users]
                arrays[f"{part}_items"] = find(train.item_ids, rows.item_ids)[rows.items]
                arrays[f"{part}_times"] = rows.timestamps
        fitted = _fit_in_worker(arrays)
        self._users, self._items = fitted["users"], fitted["items"]
        self._offsets, self._forecast = fitted["offsets"], fitted["forecast"]
        self.record.chosen = {"inference_gamma": fitted["inference_gamma"].item()}

    def expected_popularity(self) -> Array:
        return self._forecast

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        return self._users[rows] @ self._items[columns].T + self._offsets[columns]

    def rank(self, request: Request) -> Ranking:
        return rank_factors(request, self._users, self._items, offsets=self._offsets)
