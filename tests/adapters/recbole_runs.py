"""What the tests of the RecBole adapter share."""

import logging
import os
import random
from pathlib import Path

import numpy as np
import psutil
import torch
import yaml
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.quick_start import run_recbole

STAGES = {"split": {"stages": 10}}
DEFAULTS = {
    "epochs": 2,
    "threads": 1,
    "show_progress": False,
    "metrics": ["Recall", "ARP"],
    "valid_metric": "Recall@10",
    "metric_decimal_place": 10,
    "eval_batch_size": 1 << 20,
}
_HEADERS = {
    "user": "user_id:token",
    "item": "item_id:token",
    "rating": "rating:float",
    "timestamp": "timestamp:float",
}


def quieten(monkeypatch):
    """run_recbole would wait a second to measure the load, and leave its log files open."""
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval=None: 0.0)
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.NullHandler()])


def write_rows(rows, name="log"):
    Path("dataset/log").mkdir(parents=True, exist_ok=True)
    rows.rename(columns=_HEADERS).to_csv(f"dataset/log/{name}.inter", sep="\t", index=False)


def run(model="PDA", **settings):
    return run_recbole(model=model, dataset="log", config_dict=DEFAULTS | settings)


def figures(model="PDA", **settings):
    return run(model, **settings)["test_result"]


def loaders(model="PDA", **settings):
    config = Config(model, "log", config_dict=DEFAULTS | settings)
    return data_preparation(config, create_dataset(config))


def process_state():
    """What a RecBole run changes in its process."""
    return {
        "environment": dict(os.environ),
        "python's generator": random.getstate(),
        "numpy's generator": np.random.get_state()[1].tolist(),  # noqa: NPY002
        "torch's generator": torch.get_rng_state().tolist(),
        "cudnn": (torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic),
        "torch": (torch.get_num_threads(), torch.get_deterministic_debug_mode()),
        "yaml": sum(map(len, yaml.FullLoader.yaml_implicit_resolvers.values())),
        "logging": (logging.getLogger().level, list(logging.getLogger().handlers)),
        "folder": (Path.cwd(), sorted(Path().iterdir())),
    }
