"""What the adapters' views of their frameworks' models share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.recommender import Recommender

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request


class FrameworkScores(Recommender):
    """A framework's model as one of our recommenders.

    A subclass supplies `framework_scores`. One that can also train supplies `learn`, has the
    constructor `(name, settings, factors, **options)`, and calls `keep_recipe` in it.

    Where one of our models stands behind the framework's, the subclass calls `use_core`. That
    model then scores, takes new rows and serves visitors. If the framework's scores are not
    the core's own, set `scores_as_core` to False, and only facts are taken from the core.
    """

    option_names: Mapping[str, str] = {}  # the framework's, for our options
    scores_as_core: ClassVar[bool] = True
    _recipe: tuple[str, dict[str, Any], int] | None = None
    _core: Recommender | None = None
    _shares_codes = False  # whether the core has the same log, and can stand in for this model

    # Building and fitting

    def keep_recipe(self, name: str, settings: dict[str, Any], factors: int) -> dict[str, Any]:
        """Note what `unfitted` needs. Gives the settings without `repeats`, which is ours."""
        self._recipe = (name, settings, factors)
        if "repeats" in settings:
            options = dict(self.options) | {"repeats": settings["repeats"]}
            self.options = self.options_class.parse(name, options)
        return {key: value for key, value in settings.items() if key != "repeats"}

    def unfitted(self, **options: Any) -> Self:
        """The named model, built again. `options` have the names that `chosen_options` gives."""
        if self._recipe is None:
            raise _trained_elsewhere()
        name, settings, factors = self._recipe
        shared = dict(self.options)
        settings = dict(settings)
        for key, value in options.items():
            target = shared if key in shared and key not in settings else settings
            target[key] = value
        build: Any = type(self)
        return build(name, settings, factors, **shared)

    def fit(self, train: Data, validation: Data | None = None) -> Self:
        if type(self).learn is Recommender.learn:
            raise _trained_elsewhere()
        return super().fit(train, validation)

    @property
    def log_with_task(self) -> Interactions:
        """The log, made to tell a core model the horizon, the repeats and the kind of split."""
        return self.record.task.told_by(self.log)

    def was_fitted_on(self, pairs: Interactions) -> bool:
        """A framework may drop or round the times and ratings of rows that it trains on itself."""
        if type(self).learn is not Recommender.learn:
            return super().was_fitted_on(pairs)
        own, given = self.train.ratings, pairs.ratings
        return self.train.has_pairs_of(pairs) and (
            own is None or given is None or np.allclose(own, given)
        )

    def check_dense(self, name: str, side: str, bytes_per_cell: int) -> None:
        """Refuse a model whose square matrices of "users" or "items" do not fit into memory."""
        size = self.log.n_users if side == "users" else self.log.n_items
        job = f"{name}, with dense matrices of {size:,} x {size:,} {side},"
        remedy = "Raise min_count" + (", or use our UserKNN." if side == "users" else ".")
        check_memory(bytes_per_cell * size**2, job, remedy)

    # One of our models behind the framework's

    def use_core(self, core: Recommender) -> None:
        """Take over what our model says of itself, and its record if both models are fitted."""
        self._core, self._shares_codes = core, False
        self.personalised, self.depends_on_seed = core.personalised, core.depends_on_seed
        self.uses_validation = core.uses_validation
        vars(self)["tunes_itself"] = core.tunes_itself
        if core.options.repeats is not None:
            self.options = self.options.model_copy(update={"repeats": core.options.repeats})
        if not (self.is_fitted and core.is_fitted):
            return
        self.record = replace(core.record)
        if self.scores_as_core:
            self._shares_codes = core.log is self.log or core.train.has_pairs_of(self.train)
        if self._shares_codes:
            self._log = core.log

    @property
    def _twin(self) -> Recommender | None:
        return self._core if self._shares_codes else None

    @property
    def score_scale(self) -> str:
        return "any" if self._core is None else self._core.score_scale

    @property
    def predicts_ratings(self) -> bool:
        return self._core is not None and self._core.predicts_ratings

    def expected_popularity(self) -> Array | None:
        core = self._core
        expected = None if core is None else core.expected_popularity()
        if core is None or expected is None or self._shares_codes:
            return expected
        return np.append(expected, 0)[find(core.log.item_ids, self.log.item_ids)]

    def chosen_options(self) -> dict[str, Any]:
        chosen = {} if self._core is None else self._core.chosen_options()
        return {self.option_names.get(name, name): value for name, value in chosen.items()}

    @property
    def updates_cheaply(self) -> bool:
        return self._twin is not None and self._twin.updates_cheaply

    def after(self, growth: Growth) -> Self:
        if self._twin is None:
            return super().after(growth)
        model, core = self.shallow_copy(), self._twin.after(growth)
        model._log = core.log
        model.use_core(core)
        return model

    def serving(self, visitors: Interactions) -> Recommender:
        return super().serving(visitors) if self._twin is None else self._twin.serving(visitors)

    # Scores

    def framework_scores(self, users: Array, items: Array) -> Array:
        """The framework's scores for a block of our codes."""
        raise NotImplementedError

    def score(self, users: Any, items: Any = None) -> Array:
        if self._core is None or not self.scores_as_core:
            return self.framework_scores(*self.block_codes(users, items))
        if items is None and not self._shares_codes:
            items = self.log.item_ids
        return self._core.score(users, items)

    def rank(self, request: "Request") -> "Ranking":
        return self.rank_by_score(request) if self._twin is None else self._twin.rank(request)

    def score_pairs(self, users: Array, items: Array) -> Array:
        if self._twin is None:
            return super().score_pairs(users, items)
        return self._twin.score_pairs(users, items)


def _trained_elsewhere() -> InputError:
    return InputError(
        "This model was trained by its framework, so we cannot train it on other pairs, as new "
        "rows and histories need too. Pass the pairs that it was trained on, or name it in "
        "build_model."
    )
