"""A RecBole config and data set made from values in memory: no files, flags or evaluated text."""

import re
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml  # type: ignore[import-untyped]
from recbole.config import Config
from recbole.data import get_dataloader
from recbole.data.dataset import Dataset
from recbole.sampler import Sampler
from recbole.utils import FeatureSource, FeatureType

from pda_plugins.adapter import InputError, Interactions, id_text


class _Loader(yaml.SafeLoader):
    """RecBole's files write numbers as 1e-3, which plain YAML takes for text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+0123456789.")
)


class PlainConfig(Config):
    """It also leaves the process alone, where RecBole's changes YAML and the environment."""

    def _build_yaml_loader(self) -> type[Any]:
        return _Loader

    def _init_device(self) -> None:
        """`gpu_id` counts among the visible devices. RecBole would set CUDA_VISIBLE_DEVICES."""
        settings = self.final_config_dict
        gpu_id, device = str(settings["gpu_id"]), torch.device("cpu")
        if settings["use_gpu"] and gpu_id:
            n_gpus = torch.cuda.device_count()
            if gpu_id.isdecimal() and int(gpu_id) < n_gpus and torch.cuda.is_available():
                device = torch.device("cuda", int(gpu_id))
            elif "gpu_id" in self.external_config_dict:
                raise InputError(
                    f"recbole:{self.model}(gpu_id={gpu_id}): torch finds {n_gpus} CUDA devices. "
                    "Give the number of one, from 0, or use_gpu=False."
                )
        settings.update(gpu_id=gpu_id, device=device, single_spec=True, local_rank=0)

    def _load_cmd_line(self) -> dict[str, Any]:
        return {}

    def _convert_config_dict(self, config_dict: dict[str, Any]) -> dict[str, Any]:
        return config_dict


class LogDataset(Dataset):
    """A log's distinct pairs as a training part. RecBole's id is our code plus 1, as 0 is padding.

    Our own models read `pda_log` instead, which has the repeats and what the split said.
    """

    def __init__(self, config: Config, log: Interactions) -> None:
        self.pda_log = log
        super().__init__(config)
        self._change_feat_format()

    def _load_data(self, token: str, dataset_path: str) -> None:
        log, columns = self.pda_log.distinct, {}
        for field, codes, ids in (
            (self.uid_field, log.users, log.user_ids),
            (self.iid_field, log.items, log.item_ids),
        ):
            columns[field] = codes.astype(np.int64) + 1
            self.set_field_property(field, FeatureType.TOKEN, FeatureSource.INTERACTION, 1)
            self.field2id_token[field] = tokens = np.array(["", *id_text(ids)], dtype=object)
            self.field2token_id[field] = {token: n for n, token in enumerate(tokens)}
        ratings = np.ones(len(log)) if log.ratings is None else log.ratings
        for field, values in (
            (self.config["RATING_FIELD"], ratings),
            (self.time_field, log.timestamps),
        ):
            if values is not None:
                columns[field] = values.astype(np.float64)
                self.set_field_property(field, FeatureType.FLOAT, FeatureSource.INTERACTION, 1)
        self.inter_feat, self.user_feat, self.item_feat = pd.DataFrame(columns), None, None

    def _data_processing(self) -> None:
        self.feat_name_list = ["inter_feat"]


def training_loader(config: Config, dataset: LogDataset) -> Any:
    sampling, sampler = config["train_neg_sample_args"], None
    if sampling["distribution"] != "none":
        sampler = Sampler("train", dataset, sampling["distribution"], sampling["alpha"])
        sampler = sampler.set_phase("train")
    return get_dataloader(config, "train")(config, dataset, sampler, shuffle=config["shuffle"])
