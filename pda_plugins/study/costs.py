"""What a budget costs a model, by each method, over a study's seeds and folds."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pda_plugins.evaluation.uncertainty import Sample, interval, resample
from pda_plugins.study.cells import Fit
from pda_plugins.study.curves import AT_BUDGET, Budget, Curves, Question
from pda_plugins.study.evidence import Verdict, verdict_of
from pda_plugins.study.outcomes import Outcome

_AS_IT_IS = "as it is"


@dataclass(frozen=True)
class Costs:
    """In each fit, a method's cost is that of its gentlest setting that meets the budget."""

    outcome: Outcome
    question: Question

    @cached_property
    def points(self) -> pd.DataFrame:
        """The mean figures at each method's steps, as far as every fit has them."""
        if len(self._curves) == 1:
            return self._curves[0].points
        rows = pd.concat(curves.points for curves in self._curves)
        # The searched setting lies between other steps in each fit, so its mean is on no curve.
        steps = rows[rows["step"] != AT_BUDGET].groupby(["method", "step"])
        means = steps[self.question.figures].mean()
        return means[steps.size() == len(self._curves)].reset_index()

    @property
    def methods(self) -> list[str]:
        return list(self._curves[0].points["method"].unique())

    @property
    def own(self) -> dict[str, float]:
        """The figures of the model as it is."""
        return self.points[self.question.figures].iloc[0].to_dict()

    @cached_property
    def budget(self) -> Budget:
        """Where none was asked about, the loosest of those that the fits took."""
        budgets = [curves.budget for curves in self._curves]
        return min(budgets, key=lambda budget: budget.sign * budget.bound)

    @property
    def is_met_already(self) -> bool:
        """Whether the model as it is meets the budget in every fit."""
        return all(self.budget.is_met_by(curves.points.iloc[0]) for curves in self._curves)

    @cached_property
    def reaching(self) -> list[str]:
        """The methods that meet the budget in every fit."""
        return [
            method
            for method in self.methods
            if all(curves.first_within(method, self.budget) is not None for curves in self._curves)
        ]

    def at_budget(self, method: str) -> pd.DataFrame:
        """The point of each fit at which one of those methods meets it."""
        return pd.DataFrame(
            curves.points.loc[curves.first_within(method, self.budget)] for curves in self._curves
        )

    @cached_property
    def kept(self) -> pd.DataFrame:
        """By method, best first: the `share` of recall kept, and its interval `low` to `high`."""
        recalls = self._sample.sums.sum()
        drawn = resample({"recall": self._sample})["recall"]
        table = interval(drawn.div(drawn[_AS_IT_IS], axis=0))
        table["share"] = recalls / recalls[_AS_IT_IS]
        return table.drop(_AS_IT_IS).sort_values("share", ascending=False, kind="stable")

    def lead(self) -> Verdict:
        """On the gap between the two methods that keep the most."""
        best, second = self.kept.index[:2]
        return verdict_of(self._sample.p_values(best).loc[second], [self.outcome])[0]

    @property
    def _curves(self) -> list[Curves]:
        return [_curves_of(fit) for fit in self.outcome.fits]

    @cached_property
    def _sample(self) -> Sample:
        """Each user's recall within the budget, and without it."""

        def recalls(fit: Fit, method: str) -> pd.Series:
            curves = _curves_of(fit)
            point = 0 if method == _AS_IT_IS else curves.first_within(method, self.budget)
            return pd.Series(curves.recalls[:, point], fit.evaluation.per_user["user"], float)

        return Sample.of(
            {
                method: [[recalls(fit, method) for fit in run.fits] for run in self.outcome.runs]
                for method in (_AS_IT_IS, *self.reaching)
            }
        )


def _curves_of(fit: Fit) -> Curves:
    assert fit.curves is not None
    return fit.curves
