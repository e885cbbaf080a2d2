"""What the tests of the RecBole adapter share."""

import logging
import os
import random
from pathlib import Path

import numpy as np
import torch
import yaml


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
