"""What the models that take new rows without retraining share."""

from typing import Any, Self

import numpy as np

from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.popularity.stages import Stages, Trend


class Incremental(Recommender):
    """A subclass supplies `take_in`. Its stages, if it uses any, move on as the log grows."""

    _stages: Stages | None = None

    def attach(self, log: Interactions, validation: Interactions | None = None) -> None:
        super().attach(log, validation)
        self._stages = None

    @property
    def stages(self) -> Stages:
        if self._stages is None:
            self.log.times(type(self).__name__)
            self._stages = Stages.of(self.log, getattr(self.options, "n_stages", None))
        return self._stages

    @property
    def horizon_in_stages(self) -> float:
        """One stage, where nothing says otherwise."""
        horizon = self.record.task.horizon
        return 1.0 if horizon is None else float(f"{horizon / self.stages.length:.3g}")

    @property
    def updates_cheaply(self) -> bool:
        """What someone else's subclass learns, only its `learn` can bring up to date."""
        return self.keeps_ours("learn")

    @property
    def uses_ratings(self) -> bool:
        return self.predicts_ratings or not self.keeps_ours("learn")

    def after(self, growth: Growth) -> Self:
        if not self.updates_cheaply:
            return super().after(growth)
        model = self.moved_on(growth)
        model.take_in(growth)
        return model

    def moved_on(self, growth: Growth) -> Self:
        """A copy with the grown log and its stages, which still has to take in the new rows."""
        model = self.shallow_copy()
        model._log = growth.log
        if self._stages is not None:
            model._stages = self._stages.after(growth)
        model.record.updated_rows = (self.record.updated_rows or 0) + len(growth.rows)
        model.record.repeated_rows += int((~growth.is_first).sum())
        return model

    def take_in(self, growth: Growth) -> None:
        """Bring this copy up to date. It shares arrays with the old model, so make new ones."""

    def state(self) -> dict[str, Any]:
        state = super().state()
        if self._stages is not None:
            trends = [(h, n, weights.tolist()) for h, (n, weights) in self._stages.trends.items()]
            state |= {"stages.edges": self._stages.edges, "stages.trends": trends}
        return state

    def restore(self, state: dict[str, Any]) -> None:
        if "stages.edges" in state:
            trends = {
                h: Trend(n, np.array(weights)) for h, n, weights in state.pop("stages.trends")
            }
            self._stages = Stages(self.log, state.pop("stages.edges"), trends)
        super().restore(state)
