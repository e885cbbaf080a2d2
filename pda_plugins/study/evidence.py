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
    rows = {}
    for label, tests in sample.p_values(against).iterrows():
        pair = (by_label[label], by_label[against])
        if not any(outcome.depends_on_seed for outcome in pair):
            p_value = tests["users"]
        elif all(outcome.shows_training_noise for outcome in pair):
            p_value = tests["users_and_seeds"]
        else:
            p_value = math.nan
        if tests["users"] >= LEVEL or p_value >= LEVEL:
            verdict = Verdict.NOISE
        else:
            verdict = Verdict.UNTESTED if math.isnan(p_value) else Verdict.CLEAR
        rows[label] = (verdict, p_value)
    return pd.DataFrame(rows.values(), list(rows), ["verdict", "p"]).astype({"p": float})
