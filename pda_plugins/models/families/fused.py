"""Training matrix factorisation on the fused kernel."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pda_plugins.data.errors import InputError
from pda_plugins.models.parts.interest import Vectors

if TYPE_CHECKING:
    from pda_plugins.models.families.factorization import FactorModel

_LONGEST_VECTOR = 50  # vectors that train well stay under a tenth of this


def squared_length_limit(options: Any) -> float:
    return _LONGEST_VECTOR**2 * max(options.factors / 64, 1)


def diverged(name: str, epoch: int, options: Any) -> InputError:
    return InputError(
        f"{name} diverged in epoch {epoch}. Lower learning_rate ({options.learning_rate:g}), or "
        f"check l2 ({options.l2:g})."
    )


class Training:
    """A fit in progress, for whoever runs the loop over epochs: the model, or a framework."""

    def __init__(self, model: "FactorModel") -> None:
        from pda_plugins.engine.sampling import Sampler
        from pda_plugins.engine.training import Embedding

        train, self._options = model.train, model.options
        self._name, self._deconfound = type(model).__name__, model.deconfounded
        model.record.engine = "fused"
        stages, weights = model.prepare()
        self.sampler = Sampler(train.by_user, stages, weights.astype(np.float32))
        rng = np.random.default_rng([self._options.seed, 0])
        self.users = Embedding.initial(rng, train.n_users, self._options.factors)
        self.items = Embedding.initial(rng, train.n_items, self._options.factors)

    def learned(self) -> Vectors:
        return Vectors(self.users.vectors, self.items.vectors)

    def run_epoch(self, epoch: int) -> float:
        """Train in place and return the mean loss. Draws depend on the seed and `epoch` only."""
        from pda_plugins.engine.training import train_epoch

        options = self._options
        loss = train_epoch(
            self.sampler,
            self.users,
            self.items,
            np.random.default_rng([options.seed, epoch]),
            deconfound=self._deconfound,
            learning_rate=options.learning_rate,
            l2=options.l2,
            threads=options.threads,
        )
        limit = squared_length_limit(options)
        for vectors, squares in (self.users, self.items):
            if not (
                np.einsum("ij,ij->i", vectors, vectors).max() < limit and squares.max() < np.inf
            ):
                raise diverged(self._name, epoch, options)
        return loss
