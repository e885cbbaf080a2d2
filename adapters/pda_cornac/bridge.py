"""`cornac:Name`: any Cornac model that needs only interactions, as one of our recommenders."""

import inspect
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import numpy as np

from pda_cornac import catalogue
from pda_cornac.core_model import CoreModel
from pda_cornac.dataset import to_dataset
from pda_cornac.scoring import CornacScores
from pda_plugins.adapter import (
    Array,
    InputError,
    Interactions,
    Recommender,
    build_model,
    seeded_globally,
    unknown_name,
)

_FACTOR_KEYS = ("k", "num_factors", "emb_size")
_EPOCH_KEYS = ("max_iter", "n_epochs", "num_epochs")


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    offer = getattr(catalogue.model_class(name), "offer", None)
    if offer is not None and offer.wraps:
        return build_model(*offer.as_core_text(options), **shared)
    return CornacModel(name, options, **shared)


class CornacModel(CornacScores):
    """Cornac builds and trains the model, with its own defaults for all but the shared options."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        settings = self.keep_recipe(name, settings, factors)
        self._name, self._class = name, catalogue.model_class(name)
        self.personalised = name not in catalogue.NOT_PERSONALISED
        self.depends_on_seed = name not in catalogue.NOT_RANDOM
        known = self._class._get_init_params()
        for key in settings:
            if key not in known:
                raise unknown_name(f"cornac:{name} option", key, known)
        if not settings.get("trainable", True):
            raise InputError(f"cornac:{name}(trainable=False) would be judged without training.")
        is_ours = issubclass(self._class, CoreModel)
        self._factor_keys: tuple[str, ...] = (
            () if name in catalogue.K_IS_NOT_FACTORS else _FACTOR_KEYS
        )
        if is_ours:  # whose `k`, if it is a plugin's, need not be its factors
            self.option_names = self._class.offer.keys
            self._factor_keys = (self.option_names.get("factors", "factors"),)
        shared = dict.fromkeys(self._factor_keys, factors) | {"seed": self.options.seed}
        shared |= {"num_threads": self.options.threads or 0, "verbose": False}
        if self.options.repeats is not None:
            shared["repeats"] = self.options.repeats
        self._settings = {key: value for key, value in shared.items() if key in known} | settings
        if name == "NeuMF" and settings.get("backend") == "pytorch":
            self._settings |= _matching_layers(settings, factors)
        self._model = self._new_model()
        if is_ours:
            self.use_core(self._model.core)
        else:
            self.uses_validation = name == "GCMC" or bool(settings.get("early_stopping"))

    def _new_model(self) -> Any:
        try:
            return self._class(**self._settings)
        except (ValueError, TypeError, ImportError) as error:
            raise InputError(f"cornac:{self._name}: {error}") from error

    @property
    def predicts_ratings(self) -> bool:
        return super().predicts_ratings or self._name in catalogue.PREDICT_RATINGS

    def score_pairs(self, users: Array, items: Array) -> Array:
        """Cornac's own predictions, which it clips to the range of the training ratings."""
        if self._core is not None or not self.predicts_ratings:
            return super().score_pairs(users, items)
        return np.array(list(map(self._model.rate, users.tolist(), items.tolist())), float).ravel()

    def effective_options(self) -> dict[str, Any]:
        signature = inspect.signature(self._class).parameters
        defaults = {name: parameter.default for name, parameter in signature.items()}
        ignored = ("name", "verbose", "trainable", "num_threads", "init_params")
        options = {
            key: self._settings.get(
                key, defaults[key] if key in defaults else getattr(self._model, key)
            )
            for key in self._class._get_init_params()
            if key not in ignored
        }
        if self._name in catalogue.SEEDED_GLOBALLY:
            options.setdefault("seed", self.options.seed)
        return options

    def chosen_options(self) -> dict[str, Any]:
        if self._core is not None:
            return super().chosen_options()
        # A model that stopped early keeps its last weights, which as many epochs give again.
        stopped = getattr(self._model, "stopped_epoch", 0)
        return (
            dict.fromkeys(self.effective_options().keys() & _EPOCH_KEYS, stopped) if stopped else {}
        )

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self._check_log(train)
        # Many models draw their batches from the data set's generator.
        model, seed = self._new_model(), self._settings.get("seed", self.options.seed)
        train_set = to_dataset(self.log, train, seed)
        val_set = None
        if validation is not None and (self.uses_validation or self._core is not None):
            val_set = to_dataset(validation, train, seed)
        if isinstance(model, CoreModel):
            model.fit(train_set, val_set)
        else:
            self._fit_stock(model, train_set, val_set)
            self._record_budget(model)
        self.use(model, train_set)
        if seed is None and self.depends_on_seed:
            self._note(f"With seed=None, cornac:{self._name} gives another result on every run.")
        elif self._name in catalogue.UNCHECKED:
            self._note(f"It has not been checked that cornac:{self._name} repeats under a seed.")

    def _check_log(self, train: Interactions) -> None:
        if self._name in catalogue.DENSE:
            self.check_dense(f"cornac:{self._name}", *catalogue.DENSE[self._name])
        if self._name == "COE" and not _has_preferences(train):  # its sampler would never return
            raise InputError("cornac:COE needs a user who has given two different ratings.")

    def _fit_stock(self, model: Any, train_set: Any, val_set: Any) -> None:
        unseeded = self._name in catalogue.SEEDED_GLOBALLY
        seeding = seeded_globally(self.options.seed) if unseeded else nullcontext()
        try:
            # Some models print their progress whatever `verbose` is.
            with seeding, redirect_stdout(sys.stderr):
                model.fit(train_set, val_set)
        except ModuleNotFoundError as error:
            message = f"cornac:{self._name} needs the package {error.name}, which is not installed."
            if getattr(model, "backend", None) == "tensorflow":
                message += " Install it, or set backend=pytorch."
            raise InputError(message) from error
        except ValueError as error:
            raise InputError(f"cornac:{self._name} cannot be trained: {error}") from error
        if self._name == "RecVAE":
            model.recvae_model.eval()  # Cornac 3.0 would go on dropping half of each history

    def _record_budget(self, model: Any) -> None:
        options = self.effective_options()
        self.record.engine = "cornac"
        for key in options.keys() & self._factor_keys:
            self.record.factors = options[key]
        # A model that stops on convergence does not say after how many epochs.
        may_converge = options.get("early_stop") or "tol" in options
        for key in options.keys() & _EPOCH_KEYS:
            self.record.max_epochs = options[key]
            if not may_converge:
                self.record.epochs = model.stopped_epoch or options[key]

    def _note(self, sentence: str) -> None:
        self.record.notes = (*self.record.notes, sentence)


def _matching_layers(settings: dict[str, Any], factors: int) -> dict[str, Any]:
    """In torch, NeuMF's last layer must be as wide as its factors. Cornac's layers halve."""
    if "layers" not in settings:
        factors = settings.get("num_factors", factors)
        return {"layers": [8 * factors, 4 * factors, 2 * factors, factors]}
    last = settings["layers"][-1]
    if settings.get("num_factors", last) != last:
        raise InputError("cornac:NeuMF(backend=pytorch): the last of layers must be num_factors.")
    return {"num_factors": last}


def _has_preferences(train: Interactions) -> bool:
    """Whether some user has given two different ratings. The rows are ordered by user."""
    if train.ratings is None:
        return False
    return bool(((np.diff(train.users) == 0) & (np.diff(train.ratings) != 0)).any())
