"""`implicit:Name`: a model of the implicit library as one of our recommenders."""

import warnings
from typing import Any

import numpy as np
from implicit.recommender_base import ModelFitError
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from pda_implicit import catalogue
from pda_implicit.scoring import ImplicitScores
from pda_plugins.adapter import InputError, Interactions, Recommender


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    return ImplicitModel(name, options, **shared)


class ImplicitModel(ImplicitScores):
    """implicit trains the model, with its own defaults for all but the shared options."""

    uses_validation = False

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        settings = self.keep_recipe(name, settings, factors)
        self._name, self._class = name, catalogue.model_class(name)
        self._is_sampling = self._class in catalogue.SAMPLING
        defaults = catalogue.defaults(name)
        shared = {
            "factors": factors,
            "random_state": self.options.seed,
            "num_threads": 1 if self._is_sampling else self.options.threads or 0,
        }
        taken = {key: value for key, value in shared.items() if key in defaults}
        self._settings = defaults | catalogue.checked(name, taken | settings)
        self.depends_on_seed = "random_state" in defaults

    @property
    def uses_ratings(self) -> bool:
        return False

    def effective_options(self) -> dict[str, Any]:
        options = dict(self._settings)
        if not self._is_sampling:
            del options["num_threads"]
        return options

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        starts, items = train.by_user
        shape = (train.n_users, train.n_items)
        user_items = csr_matrix((np.ones(len(items)), items, starts), shape)
        model = self.trained_on(user_items)
        self.use(model, user_items, np.arange(train.n_users), np.arange(train.n_items))
        self.record.engine, self.record.factors = "implicit", self._settings.get("factors")
        self.record.epochs = self.record.max_epochs = self._settings.get("iterations")
        if self._is_sampling and self._settings["num_threads"] != 1:
            self.record.notes = (
                f"On several threads, a seed may not repeat the fit of implicit:{self._name}.",
            )

    def trained_on(self, user_items: csr_matrix) -> Any:
        """The library's own model, fitted on this matrix of weights."""
        settings = dict(self._settings)
        if "K" in settings:  # implicit reserves K places for each item, however few items there are
            settings["K"] = min(settings["K"], user_items.shape[1])
        # BLAS would start threads inside each of implicit's.
        with threadpool_limits(1, "blas"), warnings.catch_warnings():
            # The neighbour models warn about the format of a matrix that they made themselves.
            warnings.simplefilter("ignore", ParameterWarning)
            model = self._class(**settings)
            try:
                model.fit(user_items, show_progress=False)
            except (ModelFitError, ValueError) as error:
                raise InputError(f"implicit:{self._name} cannot be trained: {error}") from error
        return model
