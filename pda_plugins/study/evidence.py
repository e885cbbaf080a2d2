"""What a comparison's results can show, and what they cannot."""

import math
from collections.abc import Sequence
from enum import Enum

import pandas as pd

from pda_plugins.evaluation.uncertainty import LEVEL, Sample
from pda_plugins.study.outcomes import Outcome


class Verdict(Enum):
    """On the gap between two models."""

    CLEAR = "beyond the noise of users and of training"
    NOISE = "within noise"
    UNTESTED = "beyond the noise of users, while that of training is unknown"


def sample_of(outcomes: Sequence[Outcome], metric: str) -> Sample:
    def values(outcome: Outcome) -> list[list[pd.Series]]:
        return [
            [fit.evaluation.per_user.set_index("user")[metric] for fit in run.fits]
            for run in outcome.runs
        ]

    return Sample.of({outcome.label: values(outcome) for outcome in outcomes})


def compare(sample: Sample, outcomes: Sequence[Outcome], against: str) -> pd.DataFrame:
    """For each other model, the `verdict` on its gap to one, and `p`: NaN where it is untested."""
    by_label = {outcome.label: outcome for outcome in outcomes}
    rows = {
        label: verdict_of(tests, [by_label[label], by_label[against]])
        for label, tests in sample.p_values(against).iterrows()
    }
    return pd.DataFrame(rows.values(), list(rows), ["verdict", "p"]).astype({"p": float})


def verdict_of(tests: pd.Series, outcomes: Sequence[Outcome]) -> tuple[Verdict, float]:
    """On one row of `Sample.p_values`, whose figures come from these models; with its p-value."""
    if not any(outcome.depends_on_seed for outcome in outcomes):
        p_value = tests["users"]
    elif all(outcome.shows_training_noise for outcome in outcomes):
        p_value = tests["users_and_seeds"]
    else:
        p_value = math.nan
    if tests["users"] >= LEVEL or p_value >= LEVEL:
        return Verdict.NOISE, p_value
    return Verdict.UNTESTED if math.isnan(p_value) else Verdict.CLEAR, p_value
