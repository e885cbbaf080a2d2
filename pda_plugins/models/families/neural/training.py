"""Pairwise training in torch, for any backbone and device."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.models.families.factor_options import is_placeholder
from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.families.fused import diverged, squared_length_limit
from pda_plugins.models.families.neural.copying import sparse_copies
from pda_plugins.models.families.neural.loss import pairwise_loss, vector_loss
from pda_plugins.models.families.neural.sampling import DeviceSampler, Samples
from pda_plugins.models.families.neural.scoring import PairScorer
from pda_plugins.models.families.neural.seeding import derived_seed, torch_seed
from pda_plugins.models.families.neural.threads import torch_threads
from pda_plugins.models.parts.interest import Interest, Vectors

# A step of Adam visits every weight, so large logs get large batches.
_STEPS_PER_EPOCH, _BATCH_SIZES = 32, (512, 1 << 16)


class TorchTraining:
    """A fit in progress. A subclass may bring its own network, samples or loss."""

    def __init__(self, model: FactorModel) -> None:
        self.train, self.options = model.train, model.options
        self._name, self._deconfound = type(model).__name__, model.deconfounded
        self.device = _device(self.options.device)
        model.record.engine, model.record.device = "torch", self.options.device
        stages, weights = model.prepare()
        self.weights = torch.from_numpy(weights.astype(np.float32)).to(self.device)
        self.sampler = DeviceSampler(self.train, stages, self.device)
        with self._seeded(0):
            self.network: Any = self.new_network().to(self.device)
            self._check_network()
        self.optimizer = torch.optim.Adam(
            self.network.parameters(), self.options.learning_rate, fused=True
        )

    def new_network(self) -> nn.Module:
        backbone = self.options.backbone
        if isinstance(backbone, nn.Module):
            # A copy, so that every fit starts from the same weights.
            return copy.deepcopy(backbone, sparse_copies(backbone))
        if isinstance(backbone, str):
            if is_placeholder(backbone):
                raise InputError(f"The backbone {backbone} was not stored. Pass it again to train.")
            backbone = plugins.lookup("backbone", backbone)
        network = backbone(self.train, self.options)
        if not isinstance(network, nn.Module):
            raise InputError(f"The backbone made {network!r:.60}, which is not a torch module.")
        return network

    @torch.no_grad()
    def _check_network(self) -> None:
        if not any(weight.requires_grad for weight in self.network.parameters()):
            raise InputError("The backbone has no parameters to train.")
        wanted = [self.train.n_users, self.train.n_items]
        if self.has_vectors and (found := list(map(len, self.network.vectors()))) != wanted:
            raise InputError(
                f"The backbone's vectors() has {found} rows, and training has {wanted} users and "
                "items. Size it by the training rows, as backbone(train, options) can."
            )

    @property
    def has_vectors(self) -> bool:
        return hasattr(self.network, "vectors")

    @contextmanager
    def _seeded(self, epoch: int) -> Iterator[None]:
        """Seed the generators that a user's module draws from, and put them back afterwards."""
        seed = derived_seed(self.options.seed, epoch)
        with torch_seed(seed, self.device), torch_threads(self.options.threads):
            yield

    def run_epoch(self, epoch: int) -> float:
        """Train and return the mean loss. Draws depend on the seed and `epoch` only."""
        n_samples, total = self.sampler.n_samples, torch.zeros((), device=self.device)
        size = self.options.batch_size or int(np.clip(n_samples // _STEPS_PER_EPOCH, *_BATCH_SIZES))
        self.network.train()
        with self._seeded(epoch):
            for start in range(0, n_samples, size):
                samples = self.sampler.draw(min(size, n_samples - start))
                loss = self.loss(samples, epoch)
                self.optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self.optimizer.step()
                total += loss.detach() * len(samples.users)
        largest = max(weight.detach().abs().max().item() for weight in self.network.parameters())
        if not (total.isfinite() and largest**2 < squared_length_limit(self.options)):
            raise diverged(self._name, epoch, self.options)
        return total.item() / max(n_samples, 1)

    def loss(self, samples: Samples, epoch: int) -> Tensor:
        items, weights = (samples.positives, samples.negatives), None
        if self._deconfound:
            weights = (
                self.weights[samples.stages, items[0]],
                self.weights[samples.stages, items[1]],
            )
        if not self.has_vectors:
            positive, negative = (self.network(samples.users, item).flatten() for item in items)
            return pairwise_loss(positive, negative, weights)
        return vector_loss(self.vectors_of(samples), weights, self.options.l2)

    def vectors_of(self, samples: Samples) -> tuple[Tensor, Tensor, Tensor]:
        """The users', the positives' and the negatives'."""
        users, items = self.network.vectors()
        both = items.index_select(0, torch.cat([samples.positives, samples.negatives]))
        return users.index_select(0, samples.users), *both.chunk(2)

    @torch.no_grad()
    def learned(self) -> Interest:
        self.network.eval()
        if not self.has_vectors:
            shape = (self.train.n_users, self.train.n_items)
            return PairScorer(self.network, self.device, shape, self.train.n_items)
        with torch_threads(self.options.threads):
            users, items = (v.detach().float().contiguous().cpu().numpy() for v in self.vectors())
        return Vectors(users, items, None if self.device.type == "cpu" else str(self.device))

    def vectors(self) -> tuple[Tensor, Tensor]:
        """The vectors to rank by."""
        return self.network.vectors()


def _device(name: str) -> torch.device:
    device, n_gpus = torch.device(name), torch.cuda.device_count()
    if device.type == "cpu":
        return device
    if (device.index or 0) >= n_gpus:
        raise InputError(
            f"device={name!r} is not there: torch {torch.__version__} finds {n_gpus} CUDA devices. "
            "Use device='cpu', or install a CUDA build of torch."
        )
    return torch.device(
        "cuda", torch.cuda.current_device() if device.index is None else device.index
    )
