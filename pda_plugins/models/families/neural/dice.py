"""DICE's samples and loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.families.neural.backbones import MF
from pda_plugins.models.families.neural.loss import l2_penalty, pairwise_loss
from pda_plugins.models.families.neural.sampling import Samples
from pda_plugins.models.families.neural.training import TorchTraining

_TRIES = 3


def cause_loss(interest: Tensor, conformity: Tensor, popularity: Tensor) -> Tensor:
    """Each argument is the positive's value minus the negative's.

    Only a choice against the crowd proves interest, and conformity always favours the more
    popular item.
    """
    of_interest = functional.logsigmoid(interest) * (popularity < 0)
    of_conformity = functional.logsigmoid(conformity * popularity.sign()) * (popularity != 0)
    return -(of_interest + of_conformity).mean()


class DICETraining(TorchTraining):
    """The first half of each vector is interest, and the second conformity."""

    def __init__(self, model: FactorModel) -> None:
        super().__init__(model)
        self._counts = self.sampler.tensor(self.train.item_counts).double()
        self._rising, self._order = self._counts.sort(stable=True)

    def new_network(self) -> nn.Module:
        return MF(self.train, self.options)

    def with_margin(self, samples: Samples, margin: float) -> Samples:
        """Swap in negatives of a count above the positive's plus `margin`, or below half of it.

        The uniform negative stays where a few tries find no such item that the user lacks.
        """
        n_items, negatives = self.train.n_items, samples.negatives
        higher = n_items - torch.searchsorted(self._rising, self._counts + margin, right=True)
        lower = torch.searchsorted(self._rising, self._counts / 2)
        higher, lower = higher[samples.positives], lower[samples.positives]
        for _ in range(_TRIES):
            heads = torch.rand(len(higher), device=self.device) < 0.5
            upwards = (higher > 0) & (heads | (lower == 0))
            pool = torch.where(upwards, higher, lower)
            place = self.sampler.below(pool.clamp(min=1))
            drawn = self._order[torch.where(upwards, n_items - 1 - place, place)]
            fits = (pool > 0) & ~self.sampler.has(samples.users, drawn)
            negatives = torch.where(fits, drawn, negatives)
        return samples._replace(negatives=negatives)

    def loss(self, samples: Samples, epoch: int) -> Tensor:
        options = self.options
        decay = options.decay ** (epoch - 1)
        samples = self.with_margin(samples, options.margin * decay)
        user, positive, negative = vectors = self.vectors_of(samples)
        interest, conformity = (user * (positive - negative)).view(len(user), 2, -1).sum(-1).T
        popularity = self._counts[samples.positives] - self._counts[samples.negatives]
        half = options.factors // 2
        distances = [functional.mse_loss(own[:, :half], own[:, half:]) for own in vectors]
        return (
            pairwise_loss(interest, -conformity)  # the margin is their sum
            + options.cause_weight * decay * cause_loss(interest, conformity, popularity.float())
            - options.discrepancy * (distances[0] + (distances[1] + distances[2]) / 2)
            + options.l2 * l2_penalty(*vectors)
        )
