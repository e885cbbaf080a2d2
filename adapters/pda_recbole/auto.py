"""AutoPDA as a RecBole model. Like RecBole's EASE, it has a single epoch."""

from typing import Any, ClassVar

import numpy as np
import torch
from recbole.trainer import TraditionalTrainer
from recbole.utils import InputType, ModelType
from torch import Tensor

import pda_plugins
from pda_plugins.models.contract.validation import Validator
from pda_recbole.dataset import to_log
from pda_recbole.embeddings import NEVER_TRAINED, CoreRecommender


class AutoPDA(CoreRecommender):
    """`chosen` holds the options that it chose, and is part of a checkpoint."""

    input_type, type = InputType.POINTWISE, ModelType.TRADITIONAL
    pda_core_class = pda_plugins.AutoPDA
    other_parameter_name: ClassVar[list[str]] = ["chosen"]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.chosen: dict[str, Any] | None = None
        self.register_buffer("item_offsets", torch.zeros(self.n_items))

    def learn(self, validation: pda_plugins.Interactions | None) -> None:
        core = self.core.fit(self.core.train, validation)
        # A small log has fewer factors than were asked for, and a checkpoint's shape is fixed.
        missing = ((0, 0), (0, core.options.factors - core.item_factors.shape[1]))
        self.set_vectors(np.pad(core.user_factors, missing), np.pad(core.item_factors, missing))
        self.item_offsets.copy_(self.by_item(core.item_offsets(), NEVER_TRAINED))
        self.chosen = core.chosen_options()

    def calculate_loss(self, interaction: Any) -> Tensor:
        """Only a trainer other than ours calls this, and it passes no validation rows."""
        if self.chosen is None:
            self.learn(None)
        return torch.zeros(1, requires_grad=True)


class AutoPDATrainer(TraditionalTrainer):
    engine = "core"

    def __init__(self, config: Any, model: Any) -> None:
        super().__init__(config, model)
        # RecBole writes a checkpoint when it validates, so the only epoch must not be skipped.
        self.eval_step = min(config["eval_step"], 1)

    def fit(self, train_data: Any, valid_data: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._validation = None
        if isinstance(valid_data, Validator):
            self._validation = valid_data.rows
        elif valid_data:
            dataset = valid_data.dataset
            fields = (dataset.uid_field, dataset.iid_field)
            self._validation = to_log(dataset, *(dataset.inter_feat[field] for field in fields))
        return super().fit(train_data, valid_data, *args, **kwargs)

    def _train_epoch(self, *args: Any, **kwargs: Any) -> float:
        self.model.learn(self._validation)
        return 0.0
