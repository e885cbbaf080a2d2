"""AutoPDA: deconfounded interest and a learned forecast, with its options chosen for it."""

import logging
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.splits import hold_out
from pda_plugins.models.factorization import check_vectors
from pda_plugins.models.forecasting import Forecasting, ForecastOptions
from pda_plugins.models.options import Options
from pda_plugins.models.validation import Validator
from pda_plugins.popularity.stages import Stages

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

# The first of each is the default, and another must beat it by more than the noise.
_GAMMAS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.35, 2.8, 0.25, 4.0, 0.125, 8.0)
_HALF_LIVES = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)
_INTEREST_SPREAD = 0.5  # at which an exponent near 1 is best on most logs
logger = logging.getLogger(__name__)


class AutoPDAOptions(ForecastOptions):
    factors: int = Field(64, ge=1, le=4096, description="Length of the user and item vectors")
    half_life: float | None = Field(  # type: ignore[assignment]
        None, gt=0, description="In stages, for decay; None is chosen on validation rows"
    )


class AutoPDA(Forecasting):
    """The model that we recommend. It ranks by interest + inference_gamma * log forecast.

    Interest is a low-rank fit of what users chose beyond what the popularity of that stage made
    likely. Validation rows choose the forecast and its exponent. Without any, the latest tenth of
    the training rows chooses the exponent. `chosen_options()` says what they are.
    """

    options_class: ClassVar[type[Options]] = AutoPDAOptions
    tunes_itself = True
    damping: ClassVar[float] = 0.5
    user_factors: Array
    item_factors: Array

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        train.times("AutoPDA", "PDG is the variant that needs none.")
        check_vectors(self, copies=4)
        self.note_future(validation)
        self._learn_interest()
        choices = self._choices(try_decay=validation is not None)
        self.details |= {"engine": "core", "factors": self.options.factors, "chosen": choices[0]}
        if len(choices) > 1 and validation is not None:
            self._choose(choices, validation)
        elif len(choices) > 1:
            self._choose_on_own_rows(choices)
        self.make_forecast()

    def _learn_interest(self) -> None:
        from pda_plugins.engine.residuals import principal_components

        train, options = self.train, self.options
        has_future = self.details["cut_in_time"] is not False
        stages = Stages.of(train, options.n_stages or (None if has_future else 1))
        self.details["stages"] = len(stages)
        # Long profiles and popular items would otherwise take up all the factors.
        user_weights = train.by_user.lengths ** (-self.damping / 2)
        weights = user_weights[train.users]
        mass = np.bincount(train.items, weights**2)
        scales = (mass / np.median(mass) + 1) ** -self.damping
        users, strengths, items = principal_components(
            train.by_user,
            weights,
            stages.of_pairs,
            self.expected_shares(stages),
            scales,
            options.factors,
            options.seed,
            options.threads,
        )
        users *= strengths / (strengths[0] or 1)
        users /= user_weights[:, None]
        users /= np.maximum(np.linalg.norm(users, axis=1, keepdims=True), 1e-6) ** 0.75
        items *= np.sqrt(scales)[:, None]
        typical_item = (items.T * (train.item_counts / len(train))) @ items
        spread = np.sqrt(np.vdot(users.T @ users / len(users), typical_item))
        users *= _INTEREST_SPREAD / (spread or 1)
        self.user_factors, self.item_factors = users, items

    def expected_shares(self, stages: Stages) -> Array:
        """Stages x items: how a user with no interests of their own would choose."""
        return stages.counts / np.maximum(stages.counts.sum(axis=1, keepdims=True), 1)

    def _choices(self, try_decay: bool) -> list[dict[str, Any]]:
        """Every combination of the options that were left open, with the default first."""
        options = self.options
        decays = [{}] if options.half_life else [{"half_life": h} for h in _HALF_LIVES]
        forecasts: list[dict[str, Any]] = decays if options.forecast == "decay" else [{}]
        if options.forecast == "auto" and self.details["cut_in_time"] is False:
            forecasts = [{"forecast": "history"}]
        elif options.forecast == "auto":
            # Which half-life wins in one slice of the past says little about the next.
            forecasts = [{"forecast": "learned"}]
            forecasts += [{"forecast": "decay"} | decay for decay in decays if try_decay]
        if options.inference_gamma is not None:
            return forecasts
        return [forecast | {"inference_gamma": g} for forecast in forecasts for g in _GAMMAS]

    def _choose(self, choices: list[dict[str, Any]], validation: Interactions) -> None:
        validator, recalls, made = Validator(self, validation), [], None
        for choice in choices:
            self.details["chosen"] = choice
            if made != (made := (choice.get("forecast"), choice.get("half_life"))):
                self.make_forecast()
            recalls.append(validator.recalls())
        gains = np.array(recalls) - recalls[0]
        best = int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1])))
        self.details |= {"chosen": choices[best], "trials": len(choices)}
        self.details["validation_recall"] = float(recalls[best].mean())
        said = ", ".join(f"{name}={value}" for name, value in choices[best].items())
        logger.info("AutoPDA chose %s on %s held-out users.", said, f"{gains.shape[1]:,}")

    def _choose_on_own_rows(self, choices: list[dict[str, Any]]) -> None:
        try:
            earlier, latest = hold_out(self.train, self.options.seed)
        except InputError:
            logger.warning("There are too few rows to hold some out: AutoPDA keeps its defaults.")
            return
        trial = type(self)(**dict(self.options))
        trial.attach(earlier)
        trial.note_future(latest)
        trial._learn_interest()
        trial._choose(choices, latest)
        self.details |= {name: trial.details[name] for name in ("chosen", "trials")}

    def chosen_options(self) -> dict[str, Any]:
        return dict(self.details["chosen"])

    def item_offsets(self) -> Array:
        """What the forecast adds to each item's score."""
        return (self.setting("inference_gamma") * np.log(self.forecast)).astype(np.float32)

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        kept = slice(None) if items is None else columns  # which spares a copy of the vectors
        return self.user_factors[rows] @ self.item_factors[kept].T + self.item_offsets()[kept]

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_factors

        vectors = (self.user_factors, self.item_factors)
        return rank_factors(request, *vectors, offsets=self.item_offsets())
