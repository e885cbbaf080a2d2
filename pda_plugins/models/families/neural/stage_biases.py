"""BPRMF(t)-pop's parameters and loss."""

import torch
from torch import Tensor, nn

from pda_plugins.models.families.neural.backbones import MF
from pda_plugins.models.families.neural.loss import l2_penalty, pairwise_loss
from pda_plugins.models.families.neural.sampling import Samples
from pda_plugins.models.families.neural.training import TorchTraining
from pda_plugins.popularity.stages import Stages


class StageBiasTraining(TorchTraining):
    def new_network(self) -> nn.Module:
        network = MF(self.train, self.options)
        network.conformity = nn.Parameter(torch.zeros(self.train.n_users))
        network.biases = nn.Parameter(torch.zeros(self.train.n_items))
        network.stage_biases = nn.Parameter(torch.zeros(self.weights.shape))
        return network

    def loss(self, samples: Samples, epoch: int) -> Tensor:
        network, vectors = self.network, self.vectors_of(samples)
        conformity = network.conformity.index_select(0, samples.users)
        scores, used = [], [*vectors, conformity]
        for items, own in ((samples.positives, vectors[1]), (samples.negatives, vectors[2])):
            cells = samples.stages * self.train.n_items + items
            lasting = network.biases.index_select(0, items)
            passing = network.stage_biases.flatten().index_select(0, cells)
            scores.append((vectors[0] * own).sum(-1) + (1 + conformity) * (lasting + passing))
            used += [lasting, passing]
        return pairwise_loss(scores[0], scores[1]) + self.options.l2 * l2_penalty(*used)

    def vectors(self) -> tuple[Tensor, Tensor]:
        network, latest = self.network, Stages.of(self.train, self.options.n_stages).latest
        return (
            torch.column_stack([network.users, 1 + network.conformity]),
            torch.column_stack([network.items, network.biases + network.stage_biases[latest]]),
        )
