"""PD, PDA, PDG and BPRMF as RecBole models. The core supplies popularity, loss and kernel."""

from typing import Any, ClassVar

import numpy as np
import torch
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType
from torch import Tensor, nn

import pda_plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.timeline import stage_of
from pda_plugins.models.factorization import FactorModel, Training
from pda_plugins.models.torch_loss import l2_penalty, log_match, pairwise_loss
from pda_recbole.config import build_core, needs_times
from pda_recbole.dataset import EXACT_TIME, no_times, training_log

_NEVER_TRAINED = -1e30  # the score of an item that only validation or test rows have


class FactorRecommender(GeneralRecommender):
    """Embeddings by RecBole's ids. Scores of the PD family are logarithms of the core's.

    Popularity is worked out from the data and the config, and is not in a checkpoint: one can be
    loaded under another `forecast` or `inference_gamma`.
    """

    input_type = InputType.PAIRWISE
    pda_core_class: ClassVar[type[FactorModel]]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        log = training_log(dataset)
        if log.timestamps is None and needs_times(config, None):
            raise no_times(dataset, config["model"], "PDG is the variant that needs none.")
        self.core: FactorModel = build_core(self.pda_core_class, config, config["model"])
        self.core.attach(log)
        self.fused = Training(self.core)
        self.time_field = config["TIME_FIELD"]

        # The core numbers only the users and items that training has.
        self._users = torch.tensor(dataset.token2id(self.USER_ID, list(log.user_ids)))
        self._items = torch.tensor(dataset.token2id(self.ITEM_ID, list(log.item_ids)))
        factors = self.core.options.factors
        self.user_embedding = nn.Embedding(
            self.n_users, factors, _weight=torch.zeros(self.n_users, factors)
        )
        self.item_embedding = nn.Embedding(
            self.n_items, factors, _weight=torch.zeros(self.n_items, factors)
        )
        self.register_buffer("user_squares", torch.zeros(self.n_users))
        self.register_buffer("item_squares", torch.zeros(self.n_items))
        self._copy_state(to_kernel=False)

        offsets = self._by_item(np.log(self.core.ranking_weights()), _NEVER_TRAINED)
        self.register_buffer("item_offsets", offsets, persistent=False)
        weights = self._by_item(self.fused.sampler.weights, 0)
        self.register_buffer("stage_weights", weights, persistent=False)

    def _by_item(self, values: Array, fill: float) -> Tensor:
        spread = torch.full((*values.shape[:-1], self.n_items), float(fill))
        spread[..., self._items] = torch.from_numpy(values).float()
        return spread

    @torch.no_grad()
    def _copy_state(self, to_kernel: bool) -> None:
        sides = (
            (self._users, self.fused.users, (self.user_embedding.weight, self.user_squares)),
            (self._items, self.fused.items, (self.item_embedding.weight, self.item_squares)),
        )
        for rows, arrays, tensors in sides:
            for array, tensor in zip(arrays, tensors, strict=True):
                if to_kernel:
                    array[:] = tensor.detach().cpu().numpy()[rows.numpy()]
                else:
                    tensor[rows] = torch.from_numpy(array).to(tensor.device)

    def train_fused(self, epoch: int) -> float:
        """Run an epoch on the kernel, from whatever state the model holds, and return its loss."""
        self._copy_state(to_kernel=True)
        loss = self.fused.run_epoch(epoch)
        self._copy_state(to_kernel=False)
        return loss

    def calculate_loss(self, interaction: Any) -> Tensor:
        ids = interaction[self.ITEM_ID], interaction[self.NEG_ITEM_ID]
        user = self.user_embedding(interaction[self.USER_ID])
        positive, negative = (self.item_embedding(item) for item in ids)
        weights = None
        if self.core.deconfounded:
            stages = self._stages(interaction)
            weights = (self.stage_weights[stages, ids[0]], self.stage_weights[stages, ids[1]])
        loss = pairwise_loss((user * positive).sum(-1), (user * negative).sum(-1), weights)
        return loss + self.core.options.l2 * l2_penalty(user, positive, negative)

    def _stages(self, interaction: Any) -> Tensor | int:
        if not isinstance(self.core, pda_plugins.PD) or len(self.stage_weights) == 1:
            return 0
        times = interaction[EXACT_TIME if EXACT_TIME in interaction else self.time_field]
        stages = stage_of(times.cpu().numpy(), self.core.stage_edges)
        return torch.from_numpy(stages.astype(np.int64)).to(times.device)

    def predict(self, interaction: Any) -> Tensor:
        items = interaction[self.ITEM_ID]
        dots = (self.user_embedding(interaction[self.USER_ID]) * self.item_embedding(items)).sum(-1)
        return self._scores(dots, self.item_offsets[items])

    def full_sort_predict(self, interaction: Any) -> Tensor:
        dots = self.user_embedding(interaction[self.USER_ID]) @ self.item_embedding.weight.T
        return self._scores(dots, self.item_offsets).view(-1)

    def _scores(self, dots: Tensor, offsets: Tensor) -> Tensor:
        return (log_match(dots) if self.core.deconfounded else dots) + offsets


class PD(FactorRecommender):
    pda_core_class = pda_plugins.PD


class PDA(FactorRecommender):
    pda_core_class = pda_plugins.PDA


class PDG(FactorRecommender):
    pda_core_class = pda_plugins.PDG


class BPRMF(FactorRecommender):
    pda_core_class = pda_plugins.BPRMF
