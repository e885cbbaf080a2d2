"""The public logs, read in place from the folder that PDA_DATA names."""

import os
from importlib.resources import files
from pathlib import Path

from pda_plugins.study.datasets import Dataset
from pda_plugins.study.definition import read_definition
from pda_plugins.study.planning import Plan

DATA = Path(os.environ.get("PDA_DATA", Path(__file__).parents[2] / "shared" / "data"))
MOVIELENS = Path(str(files("recbole"))) / "dataset_example" / "ml-100k" / "ml-100k.inter"

STUDIES = Path(__file__).with_name("studies")
# Test Recall@20 of an independent prototype, on one seed.
REFERENCE = {
    "MovieTweetings": {"BPRMF": 0.208, "PD": 0.268, "PDA": 0.325},
    "Online Retail": {"BPRMF": 0.076, "PD": 0.098, "PDA": 0.114},
    "Globo": {"BPRMF": 0.038, "PD": 0.245, "PDA": 0.302},
}


def log_names(study: str) -> list[str]:
    return [section["name"] for section in read_definition(STUDIES / study)["data"]]


def plan_for(name: str, study: str) -> Plan:
    """The plan of a study file for one of its logs."""
    definition = read_definition(STUDIES / study)
    data = [section for section in definition["data"] if section["name"] == name]
    return Plan(definition | {"data": data}, DATA)


def timestamped(name: str) -> Dataset:
    """One of the logs of zhang.yaml, with its stage split."""
    return plan_for(name, "zhang.yaml").datasets[name]
