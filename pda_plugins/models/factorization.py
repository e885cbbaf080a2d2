"""Matrix factorisation trained on pairs of items: early stopping, scores and ranking."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, require
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.models.base import Recommender
from pda_plugins.models.factor_options import BackboneOptions
from pda_plugins.models.fused import Training
from pda_plugins.models.options import Options
from pda_plugins.models.progress import epoch_bar
from pda_plugins.models.validation import VALIDATION_K, Validator

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request
    from pda_plugins.models.neural.scoring import PairScorer


class Epochs(Protocol):
    """A fit in progress."""

    def run_epoch(self, epoch: int) -> float:
        """Train, and return the mean loss."""

    def learned(self) -> dict[str, Any]:
        """The model's attributes as they are now, such as `user_factors` and `item_factors`."""


def check_vectors(model: Recommender, copies: int) -> None:
    """Refuse if this many vectors for each user and item do not fit into memory."""
    n_vectors, factors = model.train.n_users + model.train.n_items, model.options.factors
    job = f"{type(model).__name__}, with {factors:,} factors for {n_vectors:,} users and items,"
    check_memory(4 * copies * factors * n_vectors, job, "Lower factors, or raise min_count.")


class FactorModel(Recommender):
    """Training, early stopping and ranking. Subclasses say how popularity enters them."""

    options_class: ClassVar[type[Options]] = BackboneOptions
    deconfounded: ClassVar[bool] = False  # whether scores are ELU'(dot) * weight, not the dot
    user_factors: Array
    item_factors: Array
    _scorer: "PairScorer | None" = None  # in place of the factors, for a backbone that has none
    _device: str | None = None  # the GPU that trained it. A loaded model ranks on the CPU.

    def prepare(self, validation: Interactions | None) -> tuple[Array, Array]:
        """Read popularity from training: each pair's stage, and the stages x items weights."""
        return np.zeros(len(self.train), np.uint16), np.ones((1, self.train.n_items))

    def ranking_weights(self) -> Array:
        """What each item's ELU'(dot) is multiplied by when ranking."""
        return np.ones(self.train.n_items)

    def start(self, validation: Interactions | None) -> Epochs:
        if not self.options.needs_torch(dict(self.options)):
            return Training(self, validation)
        require("torch", repr(self))
        return self.torch_training()(self, validation)

    def torch_training(self) -> Callable[..., Epochs]:
        from pda_plugins.models.neural.training import TorchTraining

        return TorchTraining

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        check_vectors(self, copies=3)
        training = self.start(validation)
        validator = None if validation is None else Validator(self, validation)
        best_epoch, best_recall, best = 0, -1.0, None
        with epoch_bar(type(self).__name__, self.options.epochs, self.options.progress) as advance:
            for epoch in range(1, self.options.epochs + 1):
                note = f"loss {training.run_epoch(epoch):.4f}"
                if validator is None:
                    best_epoch = epoch
                else:
                    self.restore(learned := training.learned())
                    recall = validator.recall()
                    if recall > best_recall:
                        best_epoch, best_recall = epoch, recall
                        best = copy.deepcopy(learned)
                        self.details["validation_recall"] = recall
                    note += f", Recall@{VALIDATION_K} {recall:.4f}"
                advance(note)
                if epoch - best_epoch >= self.options.patience:
                    break
        self.restore(best or training.learned())
        self.details |= {"epochs": epoch, "best_epoch": best_epoch}

    def attach(self, log: Interactions) -> None:
        super().attach(log)
        self.details |= {"factors": self.options.factors, "max_epochs": self.options.epochs}

    def chosen_options(self) -> dict[str, Any]:
        return {"epochs": self.details["best_epoch"]}

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        weights = self.ranking_weights() if self.deconfounded else None
        return self._block(rows, slice(None) if items is None else columns, weights)

    def _block(self, users: Array, items: Array | slice, weights: Array | None) -> Array:
        from pda_plugins.engine.topk import weighted_scores

        if self._scorer is None:
            dots = self.user_factors[users] @ self.item_factors[items].T
        else:
            dots = self._scorer(users, self.item_codes()[items]).cpu().numpy()
        return dots if weights is None else weighted_scores(dots, weights[items])

    def rank(self, request: "Request") -> "Ranking":
        return self.rank_weighted(request, self.ranking_weights() if self.deconfounded else None)

    def rank_weighted(self, request: "Request", weights: Array | None) -> "Ranking":
        """Rank by ELU'(dot) * weight or, without weights, by the dot product."""
        from pda_plugins.engine.topk import rank_factors, rank_scores

        if self._device is not None:
            from pda_plugins.models.neural import ranking, scoring

            match = self._scorer or scoring.products(
                self.user_factors, self.item_factors, self._device
            )
            return ranking.rank_on_device(request, match, weights, self._device)
        if self._scorer is not None:
            return rank_scores(
                request, lambda users: self._block(users, request.candidates, weights)
            )
        return rank_factors(request, self.user_factors, self.item_factors, weights)

    def state(self) -> dict[str, Any]:
        if self._scorer is not None:
            raise InputError(
                "A model file holds vectors and no code, and this backbone has no vectors(). "
                "Save `model.network` with torch."
            )
        return super().state()

    @property
    def network(self) -> Any:
        """The trained module of a backbone that scores pairs; None where there are factors."""
        return None if self._scorer is None else self._scorer.network
