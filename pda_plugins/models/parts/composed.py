"""A model made of an interest, a link and, if its options have one, a forecast."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth, grow_catalogue
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.parts.forecast import FORECAST_OF, ForecastOptions
from pda_plugins.models.parts.incremental import Incremental
from pda_plugins.models.parts.interest import Interest, Vectors
from pda_plugins.models.parts.link import Link
from pda_plugins.popularity.forecasts import FLOOR, ForecastSettings, run_forecast
from pda_plugins.popularity.stages import over_largest
from pda_plugins.popularity.supplied import ItemValues, align, as_item_values, read_supplied

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

logger = logging.getLogger(__name__)


class Composed(Incremental):
    """A preset learns `_interest`, and supplies `make_link` and `fold_in`."""

    forecast: Array  # expected popularity by item, at most 1
    _interest: Interest
    _link: Link | None = None

    def attach(self, log: Interactions, validation: Interactions | None = None) -> None:
        super().attach(log, validation)
        self._link = None

    # The interest

    def fold_in(self, growth: Growth) -> Interest:
        """The interest after the new rows."""
        return self._interest.widened(growth.log)

    def take_in(self, growth: Growth) -> None:
        self._link = None
        if self.has_forecast:
            self.make_forecast()
        self._interest = (
            self.fold_in(growth) if len(growth.rows) else self._interest.widened(self.log)
        )

    @property
    def vectors(self) -> Vectors:
        interest = getattr(self, "_interest", None)
        if not isinstance(interest, Vectors):
            raise AttributeError(f"This {type(self).__name__} has no vectors.")
        return interest

    @property
    def user_factors(self) -> Array:
        return self.vectors.users

    @user_factors.setter
    def user_factors(self, users: Array) -> None:
        self._interest = replace(self.vectors, users=users)

    @property
    def item_factors(self) -> Array:
        return self.vectors.items

    @item_factors.setter
    def item_factors(self, items: Array) -> None:
        self._interest = replace(self.vectors, items=items)

    # The forecast

    @property
    def has_forecast(self) -> bool:
        return isinstance(self.options, ForecastOptions)

    def default_forecast(self) -> str:
        """Where the options name none, and held-out rows have chosen none."""
        if not self.record.task.has_future:
            return "history"
        return "linear" if self.options.horizon is None else "learned"

    def make_forecast(self) -> None:
        forecast = self.options.asked_forecast()
        if forecast is None:
            forecast = self.record.chosen.get("forecast") or self.default_forecast()
        self.options.check_horizon(forecast)
        if isinstance(forecast, str):
            self.log.times(type(self).__name__, "Or give your own values as the forecast.")
            values, n_missing = self.named_forecast(forecast), 0
        else:
            counts, n_missing = align(forecast, self.log.item_ids)
            values, forecast = over_largest(counts), "supplied"
            logger.info("%s items have no forecast and get the floor of %g.", n_missing, FLOOR)
        self.forecast, self._link = np.maximum(values, FLOOR), None
        self.record.forecast, self.record.items_without_forecast = forecast, n_missing

    def named_forecast(self, name: str) -> Array:
        given = {name: self.setting(name) for name in FORECAST_OF}
        defaults = ForecastSettings.for_horizon(self.horizon_in_stages)
        settings = replace(defaults, **{n: v for n, v in given.items() if v is not None})
        return run_forecast(name, self.stages, settings)

    def expected_popularity(self) -> Array | None:
        return self.forecast if self.has_forecast else None

    def with_forecast(self, forecast: str | ItemValues | None = None, **options: Any) -> Self:
        """The same trained model with another forecast, with no retraining.

        `forecast` is a name, or counts by item, which may be new items. A log with timestamps is
        added to the model's own, as by `update`, and one without is counted. The options
        `inference_gamma`, `alpha`, `n_substages` and `half_life` can change too.
        """
        if not self.has_forecast:
            raise InputError(f"{type(self).__name__} has no forecast. Wrap it in Adjusted.")
        model, given = self, None if isinstance(forecast, str | None) else read_supplied(forecast)
        if isinstance(given, Interactions) and given.timestamps is not None:
            if self.log.timestamps is None:
                raise InputError("The model's log has no timestamps. Give counts by item.")
            model = self._without_retraining(self.growth_by(given))
            forecast = "auto" if isinstance(self.options.forecast, dict) else None
        elif given is not None:
            forecast = as_item_values(given)
            align(forecast, self.log.item_ids)  # refuses ids of which none is known
            model = self._without_retraining(grow_catalogue(self.log, pd.Index(list(forecast))))
        return model.adjusted(**self._steering(forecast, options))

    def _steering(self, forecast: Any, options: dict[str, Any]) -> dict[str, Any]:
        """An option of one forecast asks for that forecast, and must not go unused."""
        for name, own_forecast in FORECAST_OF.items():
            if options.get(name) is None:
                continue
            if forecast not in (None, "auto", own_forecast):
                raise InputError(f"{name} belongs to the forecast {own_forecast!r} alone.")
            forecast = own_forecast
        return options if forecast is None else options | {"forecast": forecast}

    def update(self, new_rows: Data) -> Self:
        if self.record.forecast == "supplied":
            logger.warning(
                "The forecast stays the counts that you supplied. For one from the rows, use "
                "with_forecast('auto')."
            )
        return super().update(new_rows)

    def _without_retraining(self, growth: Growth) -> Self:
        if not len(growth.rows) and growth.log.n_items == self.log.n_items:
            return self
        if self.updates_cheaply:
            return self.after(growth)
        model = self.moved_on(growth)
        model._interest = self._interest.widened(growth.log)
        model.record.unlearned_rows = (self.record.unlearned_rows or 0) + len(growth.rows)
        model.make_forecast()
        return model

    def adjusted(self, **options: Any) -> Self:
        model = super().adjusted(**options)
        if options:
            model._link = None
        if self.has_forecast and options.keys() & {"forecast", *FORECAST_OF}:
            model.make_forecast()
        return model

    def choose_options(
        self, choices: list[dict[str, Any]], validator: Validator, cautious: bool = False
    ) -> None:
        """Keep those of these options that give the best Recall@20 on the validation rows."""

        def recalls(choice: dict[str, Any]) -> Array:
            self.take_choice(choice)
            return validator.recalls()

        best = choose(choices, recalls, cautious)
        self.take_choice(best.candidate)
        self.record.trials = (self.record.trials or 0) + best.trials
        self.record.validation_recall = best.value

    def take_choice(self, choice: dict[str, Any]) -> None:
        before, self.record.chosen, self._link = self.record.chosen, choice, None
        if any(before.get(name) != choice.get(name) for name in ("forecast", *FORECAST_OF)):
            self.make_forecast()

    # The link

    def make_link(self) -> Link:
        return Link()

    @property
    def link(self) -> Link:
        """Kept from the last call, since frameworks ask for the scores of one user at a time."""
        if self._link is None:
            self._link = self.make_link()
        return self._link

    def score(self, users: Any, items: Any = None) -> Array:
        rows, codes = self.block_codes(users, items)
        columns = slice(None) if items is None else codes  # which spares a copy of the vectors
        return self.link.scores(self._interest.match(rows, columns), columns)

    def rank(self, request: "Request") -> "Ranking":
        return self._interest.top(request, self.link)

    def export(self) -> Export:
        self.check_fitted()
        if not hasattr(self, "vectors") or not self.keeps_ours("score"):
            return super().export()
        users = np.vstack([self.user_factors, np.zeros_like(self.user_factors[:1])])
        users, items = self.link.as_dot_product(users, self.item_factors)
        left_out = []
        if self.link.weights is not None and np.ptp(self.link.weights) > 0:
            left_out.append(
                "Where the interest f is below 0, the vectors give (1 + f) times the forecast's "
                "weight, and the model exp(f) times it. So such items rank lower than in the model."
            )
        if not self.has_forecast:
            left_out.append("The model has no forecast, so new_user_vector ranks nothing.")
        return self.exported(users[:-1], items, users[-1], left_out)

    def state(self) -> dict[str, Any]:
        return super().state() | self._interest.state()
