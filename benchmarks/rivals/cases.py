"""A log under one kind of split, and each model's recalls on it, which are kept on disk."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

import pda_plugins as pda
from benchmarks.logs import plan_for
from pda_plugins.data.replay import Replay
from pda_plugins.data.writing import replacing
from pda_plugins.study.cells import ListRules, content_key
from pda_plugins.study.judge import judge
from pda_plugins.study.replaying import replay


def recalls_of(evaluation: pda.Evaluation) -> pd.Series:
    """By user. In a replay, a user stands once for each step in which they were judged."""
    return evaluation.per_user.set_index("user")["Recall@20"]


class Case:
    """With `earlier`, the log's end is left out. The log is read only if a result is missing."""

    kind: str
    study: str

    def __init__(self, name: str, folder: Path, earlier: bool) -> None:
        self.name, self._folder, self._earlier = name, folder, earlier
        self._plan = plan_for(name, self.study)

    def stored(self, key: list[Any], compute: Callable[[], pd.Series]) -> pd.Series:
        """`key` has all that the recalls depend on, apart from the log and its split."""
        whole_key = content_key([self._plan.identities[self.name], self._earlier, key])
        path = self._folder / self.name / f"{whole_key}.parquet"
        if not path.exists():
            recalls = compute()
            with replacing(path) as partial:
                recalls.to_frame().to_parquet(partial)
        return pd.read_parquet(path)["Recall@20"]


class ReplayCase(Case):
    kind, study = "replay", "replay.yaml"

    @cached_property
    def split(self) -> Replay:
        (split,) = self._plan.datasets[self.name].splits(seed=0)
        return split.one_earlier() if self._earlier else split

    def recalls(self, model: pda.Recommender) -> pd.Series:
        return recalls_of(replay(model, self.split, ListRules()).evaluation)


class StageCase(Case):
    kind, study = "stage split", "stages.yaml"

    def split(self, seed: int) -> pda.Split:
        dataset = self._plan.datasets[self.name]
        (split,) = dataset.splits(seed)
        if not self._earlier:
            return split
        edges = split.train.stage_edges
        log = dataset.log.take(dataset.log.timestamps < edges[-1])
        settings = dataset.settings | {"n_stages": len(edges) - 1}
        return replace(dataset, log=log, settings=settings, _latest=None).splits(seed)[0]

    def recalls(self, model: pda.Recommender) -> pd.Series:
        """The model's seed also draws the validation users, as in a study."""
        split = self.split(model.options.seed)
        model.fit(split.train, split.validation)
        return recalls_of(judge(model, split.test, ListRules(), split.validation)[0])
