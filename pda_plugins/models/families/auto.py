"""AutoPDA: interest, neighbours and a forecast, joined as the log's own past suggests."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.forecast import STEERING, ForecastOptions
from pda_plugins.models.parts.link import Link
from pda_plugins.models.parts.low_rank import LowRank
from pda_plugins.popularity.stages import Stages

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request
    from pda_plugins.models.parts.learned.evidence import Evidence
    from pda_plugins.models.parts.learned.logits import Logits
    from pda_plugins.models.parts.learned.weights import Weights

# The first of each is the default, and another must beat it by more than the noise.
_GAMMAS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.35, 2.8)
_HALF_LIVES = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)
_MOST_VALIDATION_USERS = 4_000
logger = logging.getLogger(__name__)


class AutoPDAOptions(ForecastOptions):
    factors: int = Field(64, ge=1, le=4096, description="Length of the user and item vectors")
    neighbours: int = Field(48, ge=0, le=1000, description="Similar items kept for each item")
    half_life: float | None = Field(
        None, gt=0, description="In stages, for decay; None is chosen on validation rows"
    )
    habit_weight: float | None = Field(
        None, ge=0, le=100, description="Of a user's own items, with repeats; None is learned"
    )


class AutoPDA(Composed):
    """The model that we recommend. A score is the probability that a user has the item next.

    It is the softmax, over the user's candidates, of interest + inference_gamma * log forecast.
    The interest weighs the user's taste, their latest items, these items' neighbours and, with
    `repeats`, their own items. Those weights and the forecast are fitted together, on what users
    chose within the horizon after past moments of the log. `details["relied_on"]` gives each
    part's share. Validation rows may choose another exponent or forecast.
    """

    options_class: ClassVar[type[Options]] = AutoPDAOptions
    adjustable = (*STEERING, "habit_weight")
    tunes_itself = True
    damping: ClassVar[float] = 0.5  # without it, long profiles and popular items take all factors
    _weights: "Weights"
    _evidence: "Evidence"
    _logits: "Logits | None" = None

    @property
    def score_scale(self) -> str:
        is_old = hasattr(self, "_weights") and self._weights.is_from_old_file
        return "any" if is_old else "probability"

    # Learning

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        from pda_plugins.models.parts.learned.past import learn_weights

        train.times("AutoPDA", "PDG is the variant that needs none.")
        self._check_memory()
        options, record = self.options, self.record
        record.engine, record.factors = "core", options.factors
        record.stages = len(self._training_stages(self.stages))
        self._weights, record.relied_on = learn_weights(
            self.stages, record.task, self.horizon_in_stages, self.gather_evidence, options
        )
        self._take(self.gather_evidence(self.stages))
        self.make_forecast()
        if validation is not None:
            self._choose(validation)
        self._say_what_it_relies_on()

    def _check_memory(self) -> None:
        from pda_plugins.engine.threads import n_threads

        log, options = self.log, self.options
        # Copies of its vector, its neighbours, its traits and counts, and each thread's scores.
        per_item = 4 * (6 * options.factors + 3 * options.neighbours + 90)
        per_item += 80 * n_threads(options.threads)
        needed = per_item * log.n_items + 20 * options.factors * log.n_users + 130 * len(log)
        job = f"AutoPDA, with {options.factors:,} factors for {log},"
        check_memory(needed, job, "Lower factors, neighbours or threads, or raise min_count.")

    def gather_evidence(self, stages: Stages) -> "Evidence":
        """From the log of these stages, which is the model's own or a part of it."""
        from pda_plugins.models.parts.learned.evidence import Evidence

        low_rank = self.learn_low_rank(stages)
        return Evidence.of(stages, low_rank, self.options.neighbours, self.record.task.repeats)

    def learn_low_rank(self, stages: Stages) -> LowRank:
        stages = self._training_stages(stages)
        shares = self.expected_shares(stages)
        return LowRank.learn(stages.log.distinct, stages, shares, self.damping, self.options)

    def _training_stages(self, stages: Stages) -> Stages:
        """Without a future, no forecast can put back what training by stage takes out."""
        if self.options.n_stages or self.record.task.has_future:
            return stages
        return Stages.of(stages.log, 1)

    def expected_shares(self, stages: Stages) -> Array:
        """Stages x items: how a user with no interests of their own would choose."""
        return stages.shares

    def _take(self, evidence: "Evidence") -> None:
        self._evidence, self._interest, self._logits = evidence, evidence.low_rank, None

    def _choose(self, validation: Interactions) -> None:
        """First the forecast and then its exponent, as far as the options leave them open."""
        options, asked = self.options, self.options.asked_forecast()
        decays = [{}] if options.half_life else [{"half_life": h} for h in _HALF_LIVES]
        forecasts: list[dict[str, Any]] = decays if asked == "decay" else [{}]
        if asked is None:
            forecasts = [{"forecast": self.default_forecast()}]
            if self.record.task.has_future:
                forecasts += [{"forecast": "decay"} | decay for decay in decays]
        validator = Validator(self, validation, _MOST_VALIDATION_USERS)
        self.choose_options(forecasts, validator, cautious=True)
        if options.inference_gamma is None:
            # The weights were fitted for the default forecast at 1, and calibrate only that.
            is_default = self.record.forecast == self.default_forecast()
            gammas = _GAMMAS[:1] if is_default else _GAMMAS
            choices = [self.record.chosen | {"inference_gamma": gamma} for gamma in gammas]
            self.choose_options(choices, validator, cautious=True)

    def _say_what_it_relies_on(self) -> None:
        shares, chosen = self.record.relied_on, self.record.chosen
        if shares is None:
            logger.warning(
                "The log has too little past to learn from, so AutoPDA keeps its default weights."
            )
        else:
            logger.info(
                "AutoPDA relies on: %s.",
                ", ".join(f"{name} {share:.0%}" for name, share in shares.items()),
            )
        if chosen:
            said = ", ".join(f"{name}={value}" for name, value in chosen.items())
            logger.info("AutoPDA chose %s on the validation rows.", said)

    # The forecast

    def default_forecast(self) -> str:
        return "learned" if self.record.task.has_future else "history"

    def named_forecast(self, name: str) -> Array:
        if name != "learned" or self._weights.is_from_old_file or not self.record.task.has_future:
            return super().named_forecast(name)
        logits = self._weights.log_forecast(self._evidence.item_traits).astype(float)
        return np.exp(logits - logits.max()) * (self.log.item_counts > 0)

    def make_link(self) -> Link:
        return Link.sum_of_logs(self.forecast, self.setting("inference_gamma", _GAMMAS[0]))

    # Keeping up

    def _foldable_evidence(self) -> "Evidence":
        if not isinstance(self._interest, LowRank):
            logger.info("This model file lacks what new rows need, so that is learned again.")
            self._take(replace(self._evidence, low_rank=self.learn_low_rank(self.stages)))
        return self._evidence

    def moved_on(self, growth: Growth) -> "AutoPDA":
        evidence, model = self._foldable_evidence(), super().moved_on(growth)
        model._take(evidence.after(growth, model.stages, by_stage=self.record.stages != 1))
        return model

    def take_in(self, growth: Growth) -> None:
        self.make_forecast()

    def serving(self, visitors: Interactions) -> Recommender:
        if not self.updates_cheaply:
            return super().serving(visitors)
        evidence = self._foldable_evidence().of_visitors(
            visitors, self._training_stages(self.stages)
        )
        logits, model = self.logits, self.with_audience(visitors)
        model._take(evidence)
        model._logits = logits.of_visitors(evidence)
        return model

    # Scores

    @property
    def logits(self) -> "Logits":
        from pda_plugins.models.parts.learned.logits import Logits

        offsets = self.link.offsets
        assert offsets is not None
        if self._logits is None or self._logits.offsets is not offsets:
            weights = self._weights.with_habit_weight(self.setting("habit_weight"))
            self._logits = Logits(self._evidence, weights, offsets)
        return self._logits

    def score(self, users: Any, items: Any = None) -> Array:
        rows, codes = self.block_codes(users, items)
        audience = self.audience
        seen = Rows.empty(audience.n_users) if self.record.task.repeats else audience.by_user
        return self.logits.scores(
            rows, slice(None) if items is None else codes, seen, self.options.threads
        )

    def rank(self, request: "Request") -> "Ranking":
        return self.logits.top(request)

    def export(self) -> Export:
        self.check_fitted()
        if not self.keeps_ours("score"):
            return super().export()
        users, items, stranger = self.logits.vectors()
        left_out = []
        if self._evidence.n_neighbours:
            left_out.append(
                "What the neighbours of a user's items gain is not in the vectors. With "
                "neighbours=0, the model does without them."
            )
        if self.record.task.repeats:
            left_out.append("What a user's own items gain as repeats is not in the vectors.")
        return self.exported(users, items, stranger, left_out)

    def state(self) -> dict[str, Any]:
        return super().state() | self._weights.state()

    def restore(self, state: dict[str, Any]) -> None:
        from pda_plugins.models.parts.learned.evidence import Evidence
        from pda_plugins.models.parts.learned.weights import Weights

        low_rank, self._weights = LowRank.restored(state), Weights.restored(state)
        super().restore(state)
        evidence = Evidence.of(
            self.stages, low_rank, self.options.neighbours, self.record.task.repeats
        )
        self._take(replace(evidence, by_cosine=not self._weights.is_from_old_file))
