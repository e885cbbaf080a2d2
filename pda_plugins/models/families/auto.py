"""AutoPDA: deconfounded interest and a learned forecast, with its options chosen for it."""

import logging
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.record import FitRecord
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.models.families.factorization import check_vectors
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.forecast import STEERING, ForecastOptions
from pda_plugins.models.parts.habits import Habits, with_own_scores
from pda_plugins.models.parts.interest import Interest
from pda_plugins.models.parts.link import Link
from pda_plugins.models.parts.low_rank import LowRank
from pda_plugins.popularity.stages import Stages

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

# The first of each is the default, and another must beat it by more than the noise.
_GAMMAS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.35, 2.8, 0.25, 4.0, 0.125, 8.0)
_HABIT_WEIGHTS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.25, 3.0, 0.0)
_HALF_LIVES = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)
_HABIT_HALF_LIFE = 2.0  # stages
_FAINT_HABIT = 0.1  # a decayed count below this adds little
logger = logging.getLogger(__name__)


class AutoPDAOptions(ForecastOptions):
    factors: int = Field(64, ge=1, le=4096, description="Length of the user and item vectors")
    half_life: float | None = Field(
        None, gt=0, description="In stages, for decay; None is chosen on validation rows"
    )
    habit_weight: float | None = Field(
        None, ge=0, le=100, description="Of a user's own items, with repeats; None is chosen"
    )


class AutoPDA(Composed):
    """The model that we recommend. It ranks by interest + inference_gamma * log forecast.

    Interest is a low-rank fit of what users chose beyond what the popularity of that stage made
    likely. With `repeats`, a user's own items gain habit_weight * log(1 + 10 * decayed count).
    Validation rows choose the forecast and these weights. Without any, the latest training rows
    choose the weights. `chosen_options()` says what they are.
    """

    options_class: ClassVar[type[Options]] = AutoPDAOptions
    adjustable = (*STEERING, "habit_weight")
    tunes_itself = True
    damping: ClassVar[float] = 0.5  # without it, long profiles and popular items take all factors
    _habits: Habits | None = None

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        train.times("AutoPDA", "PDG is the variant that needs none.")
        check_vectors(self, copies=5)
        self._interest, self._habits = self.learn_interest(), None
        self.record.engine, self.record.factors = "core", self.options.factors
        if validation is not None:
            self._choose(validation, try_decay=True)
        elif len(self._choices(try_decay=False)) > 1 or self._habit_is_open:
            trial = on_own_rows(self, self.log, self._trial)
            if trial is not None:
                self.record.chosen, self.record.trials = trial.chosen, trial.trials
        self.make_forecast()
        if self.record.task.repeats:
            self._habits = self.habits  # counted now, so that an update only has to add to them
        if self.record.chosen:
            said = ", ".join(f"{name}={value}" for name, value in self.record.chosen.items())
            logger.info("AutoPDA chose %s on held-out rows.", said)

    def learn_interest(self) -> Interest:
        stages = self._training_stages(self.train)
        self.record.stages = len(stages)
        shares = self.expected_shares(stages)
        return LowRank.learn(self.train, stages, shares, self.damping, self.options)

    def _training_stages(self, log: Interactions) -> Stages:
        """Without a future, no forecast can put back what training by stage takes out."""
        return Stages.of(log, self.options.n_stages or (None if self.record.task.has_future else 1))

    def expected_shares(self, stages: Stages) -> Array:
        """Stages x items: how a user with no interests of their own would choose."""
        return stages.counts / np.maximum(stages.counts.sum(axis=1, keepdims=True), 1)

    def default_forecast(self) -> str:
        return "learned" if self.record.task.has_future else "history"

    @property
    def _habit_is_open(self) -> bool:
        return self.record.task.repeats and self.options.habit_weight is None

    def _choices(self, try_decay: bool) -> list[dict[str, Any]]:
        """Every combination of the forecast's options that were left open, the default first."""
        options, asked = self.options, self.options.asked_forecast()
        decays = [{}] if options.half_life else [{"half_life": h} for h in _HALF_LIVES]
        forecasts: list[dict[str, Any]] = decays if asked == "decay" else [{}]
        if asked is None:
            forecasts = [{"forecast": self.default_forecast()}]
            # Which half-life wins in one slice of the past says little about the next.
            if try_decay and self.record.task.has_future:
                forecasts += [{"forecast": "decay"} | decay for decay in decays]
        if options.inference_gamma is not None:
            return forecasts
        return [forecast | {"inference_gamma": g} for forecast in forecasts for g in _GAMMAS]

    def _choose(self, validation: Interactions, try_decay: bool) -> None:
        self.make_forecast()
        self.choose_options(self._choices(try_decay), validation, cautious=True)
        if self._habit_is_open:
            choices = [self.record.chosen | {"habit_weight": weight} for weight in _HABIT_WEIGHTS]
            self.choose_options(choices, validation, cautious=True)

    def _trial(self, earlier: Interactions, latest: Interactions) -> FitRecord:
        trial = self.unfitted()
        trial.attach(earlier, latest)
        trial._interest = trial.learn_interest()
        trial._choose(latest, try_decay=False)
        return trial.record

    def make_link(self) -> Link:
        return Link.sum_of_logs(self.forecast, self.setting("inference_gamma", _GAMMAS[0]))

    @property
    def _low_rank(self) -> LowRank:
        if not isinstance(self._interest, LowRank):
            logger.info("This model file lacks what new rows need, so that is learned again.")
            self._interest = self.learn_interest()
        assert isinstance(self._interest, LowRank)
        return self._interest

    def moved_on(self, growth: Growth) -> "AutoPDA":
        interest, model = self._low_rank, super().moved_on(growth)
        model._interest = interest
        if self._habits is not None:
            model._habits = self._habits.after(growth, model.stages.period.last)
        return model

    def fold_in(self, growth: Growth) -> Interest:
        stages = self.stages
        counts = (
            self.log.item_counts if self.record.stages == 1 else stages.counts_in(stages.latest)
        )
        return self._low_rank.after(growth, counts / counts.sum())

    def serving(self, visitors: Interactions) -> Recommender:
        if not self.updates_cheaply:
            return super().serving(visitors)
        stages = self._training_stages(self.log) if self.record.stages == 1 else self.stages
        model = self.with_audience(visitors)
        model._interest, model._habits = self._low_rank.of_visitors(visitors, stages), None
        return model

    @property
    def habits(self) -> Habits:
        if self._habits is None:
            stages = self.stages
            half_life = _HABIT_HALF_LIFE * stages.length
            self._habits = Habits.of(self.audience, half_life, stages.period.last)
        return self._habits

    def _own_scores(self, users: Array) -> tuple[Array, Array, Array]:
        owners, items, counts = self.habits.of_users(users)
        interest = np.einsum("ij,ij->i", self.user_factors[users[owners]], self.item_factors[items])
        habit = self.setting("habit_weight", _HABIT_WEIGHTS[0]) * np.log1p(counts / _FAINT_HABIT)
        return owners, items, self.link.scores(interest, items) + habit

    def score(self, users: Any, items: Any = None) -> Array:
        scores = super().score(users, items)
        if not self.record.task.repeats:
            return scores
        own = self._own_scores(self.user_codes(users))
        return with_own_scores(scores, self.item_codes(items), self.log.n_items, own)

    def rank(self, request: "Request") -> "Ranking":
        if not self.record.task.repeats:
            return super().rank(request)
        return self.vectors.top(request, self.link, self._own_scores)

    def export(self) -> Export:
        export = super().export()
        if not self.record.task.repeats:
            return export
        return export.leaving_out("What a user's own items gain as repeats is not in the vectors.")

    def restore(self, state: dict[str, Any]) -> None:
        self._interest = LowRank.restored(state)
        super().restore(state)
