"""PD, PDA, PDG and BPRMF as RecBole models. The core supplies popularity, loss and training."""

import copy
from typing import Any, Self

import numpy as np
import torch
from recbole.utils import InputType
from torch import Tensor

from pda_plugins.adapter import (
    Samples,
    Training,
    Vectors,
    log_match,
    lookup,
    sparse_copies,
    stage_of,
    vector_loss,
)
from pda_recbole.base import NO_SCORE, CoreRecommender
from pda_recbole.dataset import EXACT_TIME, no_times


class FactorRecommender(CoreRecommender):
    """A score is `link(match) + item_offsets`, for the PD family the logarithm of the core's.

    On the fused kernel the embeddings are what is trained. Otherwise `network` is, and they hold a
    copy of its vectors. Popularity is worked out from the data and the config, and is not in a
    checkpoint: one can be loaded under another `forecast` or `inference_gamma`.
    """

    input_type = InputType.PAIRWISE

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        if self.log.timestamps is None and hasattr(self.core.options, "n_stages"):
            raise no_times(dataset, config["model"], "PDG is the variant that needs none.")
        self.add_embeddings()
        self.core.attach(self.log)
        self.run = self.core.start()
        self.is_fused = isinstance(self.run, Training)
        self.time_field = config["TIME_FIELD"]
        if self.is_fused:
            self.register_buffer("user_squares", torch.zeros(self.n_users))
            self.register_buffer("item_squares", torch.zeros(self.n_items))
            self._copy_state(to_kernel=False)
            weights = self.by_item(self.run.sampler.weights, 0)
            self.register_buffer("stage_weights", weights, persistent=False)
        else:
            self.network = self.run.network
            for name, ids, size in (
                ("user_codes", self._users, self.n_users),
                ("item_codes", self._items, self.n_items),
            ):
                codes = torch.full((size,), -1).index_put((ids,), torch.arange(len(ids)))
                self.register_buffer(name, codes, persistent=False)
            self._copy_network()
        weights = self.core.link.weights
        offsets = np.zeros(self.log.n_items) if weights is None else np.log(weights)
        self.register_buffer("item_offsets", self.by_item(offsets, NO_SCORE), persistent=False)

    def replaced_keys(self, config: Any) -> dict[str, Any]:
        """In a checkpoint of 0.2.0, which has no `horizon`, these keys ask for no forecast."""
        if config["forecast"] != "auto" or "horizon" in config:
            return {}
        unused = ["n_substages", "half_life"]
        if self.log.cut_in_time is False:
            unused.append("alpha")
        return dict.fromkeys(unused)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """`run_recbole` counts operations on a deep copy, and a backbone may hold a graph."""
        memo.update(sparse_copies(self))
        if isinstance(self.core.options.backbone, torch.nn.Module):
            memo.update(sparse_copies(self.core.options.backbone))
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin

    @torch.no_grad()
    def _copy_state(self, to_kernel: bool) -> None:
        sides = (
            (self._users, self.run.users, (self.user_embedding.weight, self.user_squares)),
            (self._items, self.run.items, (self.item_embedding.weight, self.item_squares)),
        )
        for rows, arrays, tensors in sides:
            for array, tensor in zip(arrays, tensors, strict=True):
                if to_kernel:
                    array[:] = tensor.detach().cpu().numpy()[rows.numpy()]
                else:
                    tensor[rows] = torch.from_numpy(array).to(tensor.device)

    def _copy_network(self) -> None:
        learned = self.run.learned()
        self._scorer = None if isinstance(learned, Vectors) else learned
        if self._scorer is None:
            self.set_vectors(learned.users, learned.items)

    def train(self, mode: bool = True) -> Self:
        if self.training and not mode and not self.is_fused:
            self._copy_network()
        return super().train(mode)

    def run_epoch(self, epoch: int) -> float:
        """Run one of the core's epochs, from whatever state the model holds, and give its loss."""
        if not self.is_fused:
            return self.train().run.run_epoch(epoch)
        self._copy_state(to_kernel=True)
        loss = self.run.run_epoch(epoch)
        self._copy_state(to_kernel=False)
        return loss

    def calculate_loss(self, interaction: Any) -> Tensor:
        users, stages = interaction[self.USER_ID], self._stages(interaction)
        items = interaction[self.ITEM_ID], interaction[self.NEG_ITEM_ID]
        if not self.is_fused:
            codes = (self.user_codes[users], self.item_codes[items[0]], self.item_codes[items[1]])
            known = codes[2] >= 0  # RecBole also draws items that training lacks
            return self.run.loss(Samples(*(part[known] for part in (*codes, stages))), epoch=1)
        weights = None
        if self.core.deconfounded:
            weights = (self.stage_weights[stages, items[0]], self.stage_weights[stages, items[1]])
        vectors = (self.user_embedding(users), *map(self.item_embedding, items))
        return vector_loss(vectors, weights, self.core.options.l2)

    def _stages(self, interaction: Any) -> Tensor:
        if self.core.record.stages in (None, 1):
            return torch.zeros_like(interaction[self.USER_ID])
        times = interaction[EXACT_TIME if EXACT_TIME in interaction else self.time_field]
        stages = stage_of(times.cpu().numpy(), self.core.stage_edges)
        return torch.from_numpy(stages.astype(np.int64)).to(times.device)

    def link(self, match: Tensor) -> Tensor:
        return log_match(match) if self.core.deconfounded else match

    def predict(self, interaction: Any) -> Tensor:
        users, items = interaction[self.USER_ID], interaction[self.ITEM_ID]
        return self.link(self.match_pairs(users, items)) + self.item_offsets[items]

    def full_sort_predict(self, interaction: Any) -> Tensor:
        scores = self.link(self.match_all(interaction[self.USER_ID]))
        return scores.add_(self.item_offsets).view(-1)

    def match_pairs(self, users: Tensor, items: Tensor) -> Tensor:
        if self.is_fused or self._scorer is None:
            return super().match_pairs(users, items)
        codes = (self.user_codes[users], self.item_codes[items])
        return self.network(*(part.clamp(min=0) for part in codes)).flatten() * (codes[0] >= 0)

    def match_all(self, users: Tensor) -> Tensor:
        if self.is_fused or self._scorer is None:
            return super().match_all(users)
        codes = (self.user_codes[users], self.item_codes)
        matches = self._scorer(*(part.clamp(min=0).cpu().numpy() for part in codes))
        return matches * (codes[0] >= 0)[:, None]


class PD(FactorRecommender):
    pda_core_class = lookup("model", "PD")


class PDA(FactorRecommender):
    pda_core_class = lookup("model", "PDA")


class PDG(FactorRecommender):
    pda_core_class = lookup("model", "PDG")


class BPRMF(FactorRecommender):
    pda_core_class = lookup("model", "BPRMF")
