"""Matrix factorisation trained on pairs of items: epochs, early stopping and folding in."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar, Protocol

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import require
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.models.contract.choosing import Best
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.progress import epoch_bar
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import VALIDATION_K, Validator
from pda_plugins.models.families.factor_options import BackboneOptions
from pda_plugins.models.families.fused import Training
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.folding import Folding
from pda_plugins.models.parts.interest import Interest, Vectors
from pda_plugins.models.parts.link import Link

# Gets the epoch, from 1, and its `loss` and, given validation rows, its `val_score`.
EpochListener = Callable[[int, dict[str, float]], None]


class Epochs(Protocol):
    """A fit in progress."""

    def run_epoch(self, epoch: int) -> float:
        """Train, and return the mean loss."""

    def learned(self) -> Interest:
        """The interest as it is now. Later epochs may change it in place."""


def check_vectors(model: Recommender, copies: int) -> None:
    """Refuse if this many vectors for each user and item do not fit into memory."""
    n_vectors, factors = model.log.n_users + model.log.n_items, model.options.factors
    job = f"{type(model).__name__}, with {factors:,} factors for {n_vectors:,} users and items,"
    check_memory(4 * copies * factors * n_vectors, job, "Lower factors, or raise min_count.")


class FactorModel(Composed):
    """Training and early stopping. Subclasses say how popularity enters them."""

    options_class: ClassVar[type[Options]] = BackboneOptions
    deconfounded: ClassVar[bool] = False  # whether scores are ELU'(dot) * weight, not the dot
    _listener: EpochListener | None = None

    @property
    def score_scale(self) -> str:
        return "positive" if self.deconfounded else "any"

    def attach(self, log: Interactions, validation: Interactions | None = None) -> None:
        super().attach(log, validation)
        self.record.factors, self.record.max_epochs = self.options.factors, self.options.epochs

    def prepare(self) -> tuple[Array, Array]:
        """Read popularity from training: each pair's stage, and the stages x items weights."""
        return np.zeros(len(self.train), np.uint16), np.ones((1, self.train.n_items))

    def make_link(self) -> Link:
        return Link(weights=np.ones(self.log.n_items)) if self.deconfounded else Link()

    def start(self) -> Epochs:
        if not self.options.needs_torch(dict(self.options)):
            return Training(self)
        require("torch", repr(self))
        return self.torch_training()(self)

    def torch_training(self) -> Callable[..., Epochs]:
        from pda_plugins.models.families.neural.training import TorchTraining

        return TorchTraining

    def listen(self, listener: EpochListener | None) -> None:
        """Have `fit` call this after each epoch. The model can score during the call."""
        self._listener = listener

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        check_vectors(self, copies=3)
        training, options = self.start(), self.options
        validator = None if validation is None else Validator(self, validation)
        best: Best[int] = Best()
        with epoch_bar(type(self).__name__, options.epochs, options.progress) as advance:
            for epoch in range(1, options.epochs + 1):
                figures = {"loss": training.run_epoch(epoch)}
                note = f"loss {figures['loss']:.4f}"
                if validator is not None or self._listener is not None:
                    self._interest = training.learned()
                if validator is not None:
                    figures["val_score"] = validator.recall()
                    note += f", Recall@{VALIDATION_K} {figures['val_score']:.4f}"
                    if best.offer(epoch, figures["val_score"]):
                        best_interest = copy.deepcopy(self._interest)
                if self._listener is not None:
                    self._listener(epoch, figures)
                advance(note)
                if best.is_found and epoch - best.candidate >= options.patience:
                    break
        self.record.epochs = self.record.best_epoch = epoch
        if best.is_found:
            self._interest = best_interest
            self.record.best_epoch, self.record.validation_recall = best.candidate, best.value
        else:
            self._interest = training.learned()

    def chosen_options(self) -> dict[str, Any]:
        return {"epochs": self.record.best_epoch}

    @property
    def updates_cheaply(self) -> bool:
        return self.record.engine == "fused" and self.keeps_ours("learn")

    def folding_weights(self, is_for_now: bool) -> Array:
        """The weight of each item in training: for rows of now, or for rows of any time."""
        return np.ones(self.log.n_items)

    def _folding(self, is_for_now: bool) -> Folding:
        log, options = self.log, self.options
        draws = (self.record.best_epoch or 1) * len(log.by_user.items) / log.n_users
        weights = self.folding_weights(is_for_now)
        return Folding(
            draws, weights, self.deconfounded, options.learning_rate, options.l2, options.seed
        )

    def fold_in(self, growth: Growth) -> Interest:
        return self._folding(is_for_now=True).after(self.vectors, growth)

    def serving(self, visitors: Interactions) -> Recommender:
        if not self.updates_cheaply:
            return super().serving(visitors)
        model = self.with_audience(visitors)
        model._interest = self._folding(is_for_now=False).of_visitors(self.vectors, visitors)
        return model

    def restore(self, state: dict[str, Any]) -> None:
        self._interest = Vectors(state.pop("user_factors"), state.pop("item_factors"))
        super().restore(state)

    @property
    def network(self) -> Any:
        """The trained module of a backbone that scores pairs; None where there are factors."""
        return getattr(self._interest, "network", None)
