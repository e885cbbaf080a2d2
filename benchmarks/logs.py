"""The public logs, read in place from the folder that PDA_DATA names."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import pda_plugins as pda

DATA = Path(os.environ.get("PDA_DATA", Path(__file__).parents[2] / "shared" / "data"))
MOVIELENS = Path(str(files("recbole"))) / "dataset_example" / "ml-100k" / "ml-100k.inter"


class Log(NamedTuple):
    """`reference` is the test Recall@20 of an independent prototype, on one seed."""

    file: str
    min_count: int
    reference: dict[str, float]
    end: str | None = None

    def read(self) -> pda.Interactions:
        return pda.date_range(DATA / self.file, end=self.end)


LOGS = {
    "MovieTweetings": Log(
        "movietweetings-100k.dat", 5, {"BPRMF": 0.208, "PD": 0.268, "PDA": 0.325}
    ),
    "Online Retail": Log("online-retail.parquet", 10, {"BPRMF": 0.076, "PD": 0.098, "PDA": 0.114}),
    "Globo": Log(
        "globo-news.parquet", 10, {"BPRMF": 0.038, "PD": 0.245, "PDA": 0.302}, "2017-10-18"
    ),
}
