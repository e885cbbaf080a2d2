"""Matrix factorisation trained on pairs of items, on the fused kernel."""

from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.base import Recommender
from pda_plugins.models.options import Options
from pda_plugins.models.progress import epoch_bar
from pda_plugins.models.validation import VALIDATION_K, Validator

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_LONGEST_VECTOR = 50  # vectors that train well stay under a tenth of this


class FactorOptions(Options):
    factors: int = Field(64, ge=1, le=4096, description="Length of the user and item vectors")
    epochs: int = Field(200, ge=1, description="The most epochs; all run without validation rows")
    patience: int = Field(20, ge=1, description="Epochs without a better validation Recall@20")
    learning_rate: float = Field(0.1, gt=0, description="Of row-wise Adagrad")
    l2: float = Field(0.01, ge=0, description="Weight of half a sample's three squared norms")


class Epochs(Protocol):
    """A fit in progress."""

    def run_epoch(self, epoch: int) -> float:
        """Train, and return the mean loss."""

    def vectors(self) -> tuple[Array, Array]:
        """The users' and the items' vectors now."""


class FactorModel(Recommender):
    """Training, early stopping and ranking. Subclasses say how popularity enters them."""

    options_class: ClassVar[type[Options]] = FactorOptions
    deconfounded: ClassVar[bool] = False  # whether scores are ELU'(dot) * weight, not the dot
    user_factors: Array
    item_factors: Array

    def prepare(self, validation: Interactions | None) -> tuple[Array, Array]:
        """Read popularity from training: each pair's stage, and the stages x items weights."""
        return np.zeros(len(self.train), np.uint16), np.ones((1, self.train.n_items))

    def ranking_weights(self) -> Array:
        """What each item's ELU'(dot) is multiplied by when ranking."""
        return np.ones(self.train.n_items)

    def start(self, validation: Interactions | None) -> Epochs:
        return Training(self, validation)

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        training = self.start(validation)
        validator = None if validation is None else Validator(self, validation)
        best_epoch, best_recall, best = 0, -1.0, None
        with epoch_bar(type(self).__name__, self.options.epochs, self.options.progress) as advance:
            for epoch in range(1, self.options.epochs + 1):
                note = f"loss {training.run_epoch(epoch):.4f}"
                if validator is None:
                    best_epoch = epoch
                else:
                    self.user_factors, self.item_factors = training.vectors()
                    recall = validator.recall()
                    if recall > best_recall:
                        best_epoch, best_recall = epoch, recall
                        best = (self.user_factors.copy(), self.item_factors.copy())
                        self.details["validation_recall"] = recall
                    note += f", Recall@{VALIDATION_K} {recall:.4f}"
                advance(note)
                if epoch - best_epoch >= self.options.patience:
                    break
        self.user_factors, self.item_factors = best or training.vectors()
        self.details |= {"epochs": epoch, "best_epoch": best_epoch}

    def attach(self, log: Interactions) -> None:
        super().attach(log)
        self.details |= {"factors": self.options.factors, "max_epochs": self.options.epochs}

    def chosen_options(self) -> dict[str, Any]:
        return {"epochs": self.details["best_epoch"]}

    def score(self, users: Any, items: Any = None) -> Array:
        from pda_plugins.engine.topk import weighted_scores

        rows = self.user_codes(users)
        columns = slice(None) if items is None else self.item_codes(items)
        dots = self.user_factors[rows] @ self.item_factors[columns].T
        return weighted_scores(dots, self.ranking_weights()[columns]) if self.deconfounded else dots

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_factors

        weights = self.ranking_weights() if self.deconfounded else None
        return rank_factors(request, self.user_factors, self.item_factors, weights)


class Training:
    """A fit in progress, for whoever runs the loop over epochs: the model, or a framework."""

    def __init__(self, model: FactorModel, validation: Interactions | None = None) -> None:
        from pda_plugins.engine.sampling import Sampler
        from pda_plugins.engine.training import Embedding

        train, self._options = model.train, model.options
        self._name, self._deconfound = type(model).__name__, model.deconfounded
        model.details["engine"] = "fused"
        stages, weights = model.prepare(validation)
        self.sampler = Sampler(train.by_user, stages, weights.astype(np.float32))
        rng = np.random.default_rng([self._options.seed, 0])
        self.users = Embedding.initial(rng, train.n_users, self._options.factors)
        self.items = Embedding.initial(rng, train.n_items, self._options.factors)

    def vectors(self) -> tuple[Array, Array]:
        return self.users.vectors, self.items.vectors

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
        limit = _LONGEST_VECTOR**2 * max(options.factors / 64, 1)
        for vectors, squares in (self.users, self.items):
            if not (
                np.einsum("ij,ij->i", vectors, vectors).max() < limit and squares.max() < np.inf
            ):
                raise InputError(
                    f"{self._name} diverged in epoch {epoch}. Lower learning_rate "
                    f"({options.learning_rate:g}), or check l2 ({options.l2:g})."
                )
        return loss
