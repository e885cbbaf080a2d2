"""A forecast of popularity on top of any model: BPRMF-A and DICE-A of Zhang et al. (2021)."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.options import Options
from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.parts.forecast import PAPER_GAMMA, STEERING, ForecastOptions
from pda_plugins.models.parts.interest import Vectors
from pda_plugins.models.parts.link import Link
from pda_plugins.models.parts.wrapper import Wrapper

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_GAMMAS = (0.0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.22, 0.3, 0.4, 0.5, 0.7, 1.0, 1.4, 2.0)


class Adjusted(Wrapper):
    """Ranks by ELU'(the wrapped model's score) * forecast_i ** inference_gamma.

    A score that has passed through ELU' already, as PD's has, does not pass through it again.
    `inference_gamma` is chosen on the validation rows, and is 0.22 without any.
    """

    options_class: ClassVar[type[Options]] = ForecastOptions
    adjustable = STEERING

    @property
    def score_scale(self) -> str:
        return "positive"

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self.make_forecast()  # first, so that a mistake shows before the long part
        super().learn(train, validation)
        if self.options.inference_gamma is None and validation is not None:
            self.choose_options([{"inference_gamma": gamma} for gamma in _GAMMAS], validation)

    def _weights(self) -> Array:
        return self.forecast ** self.setting("inference_gamma", PAPER_GAMMA)

    def make_link(self) -> Link:
        if self._inner_vectors is not None and self.model.score_scale == "positive":
            return Link(weights=self._weights() * self.model.link.weights)  # type: ignore[attr-defined]
        return Link(weights=self._weights())

    @property
    def _inner_vectors(self) -> Vectors | None:
        """Those of a wrapped factor model that knows all that we know, which are quick to rank."""
        model = self.model
        is_plain = isinstance(model, FactorModel) and type(model).score is FactorModel.score
        sizes = (model.audience.n_users, model.log.n_items)
        if is_plain and sizes == (self.audience.n_users, self.log.n_items):
            return getattr(model, "vectors", None)
        return None

    @property
    def vectors(self) -> Vectors:
        return self._inner_vectors or super().vectors

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        if (vectors := self._inner_vectors) is not None:
            return self.link.scores(vectors.match(rows, columns), columns)
        scores = self._interest.match(rows, slice(None) if items is None else columns)
        if self.model.score_scale == "any":
            return self.link.scores(scores, columns)
        if self.model.score_scale == "log":
            return np.exp(scores) * self._weights()[columns]
        # What the wrapped model does not know has an interest of 0, and ELU'(0) is 1.
        scores[rows >= self.model.audience.n_users] = 1
        scores[:, columns >= self.model.log.n_items] = 1
        return scores * self._weights()[columns]

    def rank(self, request: "Request") -> "Ranking":
        vectors = self._inner_vectors
        return self.rank_by_score(request) if vectors is None else vectors.top(request, self.link)
