"""AutoPDA as a RecBole model, which scores by its vectors on RecBole's device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pda_plugins.adapter import Interactions, lookup
from pda_recbole.base import NO_SCORE
from pda_recbole.dataset import no_times
from pda_recbole.generic import FittedAtOnce


class AutoPDA(FittedAtOnce):
    """With repeats the core scores, since what a user's own items gain is not in the vectors."""

    pda_core_class = lookup("model", "AutoPDA")
    pda_reads_ratings = False

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        if self.log.timestamps is None:
            raise no_times(dataset, config["model"], "PDG is the variant that needs none.")
        del self.unused
        self.add_embeddings()
        self.register_buffer("item_offsets", torch.zeros(self.n_items))

    def learn(self, validation: Interactions | None) -> None:
        super().learn(validation)
        core = self.core
        # A small log has fewer factors than were asked for, and a checkpoint's shape is fixed.
        missing = ((0, 0), (0, core.options.factors - core.item_factors.shape[1]))
        self.set_vectors(np.pad(core.user_factors, missing), np.pad(core.item_factors, missing))
        self.item_offsets.copy_(self.by_item(core.link.offsets, NO_SCORE))

    def predict(self, interaction: Any) -> Tensor:
        if self.core.record.task.repeats:
            return super().predict(interaction)
        users, items = interaction[self.USER_ID], interaction[self.ITEM_ID]
        return self.match_pairs(users, items) + self.item_offsets[items]

    def full_sort_predict(self, interaction: Any) -> Tensor:
        if self.core.record.task.repeats:
            return super().full_sort_predict(interaction)
        return self.match_all(interaction[self.USER_ID]).add_(self.item_offsets).view(-1)
