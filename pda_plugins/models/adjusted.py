"""A forecast of popularity on top of any model: BPRMF-A and DICE-A of Zhang et al. (2021)."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.factorization import FactorModel
from pda_plugins.models.forecasting import PAPER_GAMMA, Forecasting, ForecastOptions
from pda_plugins.models.options import Options
from pda_plugins.models.validation import Validator
from pda_plugins.models.wrapper import Wrapper

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_GAMMAS = (0.0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.22, 0.3, 0.4, 0.5, 0.7, 1.0, 1.4, 2.0)


class Adjusted(Forecasting, Wrapper):
    """Ranks by ELU'(the wrapped model's score) * forecast_i ** inference_gamma.

    `inference_gamma` is chosen on the validation rows, and is 0.22 without any.
    """

    options_class: ClassVar[type[Options]] = ForecastOptions

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self.note_future(validation)
        self.make_forecast()
        super().learn(train, validation)
        if self.options.inference_gamma is None and validation is not None:
            validator, recalls = Validator(self, validation), {}
            for gamma in _GAMMAS:
                self.details["chosen"] = {"inference_gamma": gamma}
                recalls[gamma] = validator.recall()
            self.details["chosen"] = {"inference_gamma": max(recalls, key=recalls.__getitem__)}
            self.details |= {"trials": len(recalls), "validation_recall": max(recalls.values())}

    def ranking_weights(self) -> Array:
        gamma = self.setting("inference_gamma")
        return self.raised_forecast(PAPER_GAMMA if gamma is None else gamma)

    def score(self, users: Any, items: Any = None) -> Array:
        from pda_plugins.engine.topk import weighted_scores

        columns, model = self.item_codes(items), self.model
        scores, weights = np.asarray(model.score(users, items), float), self.ranking_weights()
        if isinstance(model, FactorModel) and model.deconfounded:  # ELU' is in its scores already
            return scores * weights[columns]
        return weighted_scores(scores, weights[columns])

    def rank(self, request: "Request") -> "Ranking":
        model = self.model
        if isinstance(model, FactorModel) and type(model).score is FactorModel.score:
            return model.rank_weighted(request, model.ranking_weights() * self.ranking_weights())
        return super().rank(request)
