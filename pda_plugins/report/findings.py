"""The findings in plain words. Every sentence is computed from the results."""

import math
from collections.abc import Iterator

import pandas as pd

from pda_plugins.report.analysis import Analysis
from pda_plugins.report.costs import cost_findings
from pda_plugins.report.effects import Effect
from pda_plugins.report.wording import MOST_NAMED, OVER_USERS, listed
from pda_plugins.study.evidence import Verdict
from pda_plugins.study.running import FEW_USERS

_LIFT = {1: "more popular than", -1: "less popular than", 0: "within noise of"}


def model_findings(analysis: Analysis, effects: list[Effect]) -> Iterator[str]:
    comparison = analysis.comparison
    if failed := [outcome.label for outcome in comparison.outcomes if outcome.failures]:
        yield f"Failed, and so left out: {listed(failed)}."
    if not analysis.outcomes:
        return
    yield from _degenerate(comparison.degenerate)
    if analysis.accuracy is not None and len(analysis.sound):
        yield from _accuracy(analysis, analysis.accuracy)
    yield from bias_findings(analysis)
    yield from cost_findings(comparison)
    yield from map(_effect, effects)
    n_users = max(outcome.pooled.counts["users"] for outcome in analysis.outcomes.values())
    if n_users < FEW_USERS:
        yield f"Only {n_users:.0f} users were judged, which is too few to compare models."


def _degenerate(reasons: dict[str, str]) -> Iterator[str]:
    labels = list(reasons)
    for label in labels[:MOST_NAMED]:
        yield f"{label} is degenerate, and is left out of the rankings: {reasons[label]}."
    if labels[MOST_NAMED:]:
        yield f"Also degenerate and left out: {', '.join(labels[MOST_NAMED:])}."


def _effect(effect: Effect) -> str:
    moved = f"{effect.model}'s {effect.option} moves PL by up to {effect.largest['PL']:.1f} points"
    if not effect.is_tested:
        return (
            f"{effect.model}'s runs with different {effect.option} lie up to "
            f"{effect.largest['PL']:.1f} points of PL apart. One seed cannot show how much of that "
            "is the noise of training."
        )
    if not effect.flips:
        return f"{moved}, without flipping the conclusion."
    low, high = effect.flips[0]
    return (
        f"{moved}, and flips the conclusion: lists are less popular than users' profiles "
        f"under {low}, and more popular under {high}."
    )


def _accuracy(analysis: Analysis, metric: str) -> Iterator[str]:
    ranked = analysis.sound[metric].sort_values(ascending=False, kind="stable")
    best = ranked.index[0]
    bounds = analysis.uncertainty[metric].loc[best]
    kind = "95% interval" if analysis.outcomes[best].shows_training_noise else OVER_USERS
    figure = f"{metric} of {ranked[best]:.4f} ({kind} {bounds.low:.4f} to {bounds.high:.4f})"
    if len(ranked) == 1:
        yield f"{best} has a {figure}."
        return
    all_verdicts = analysis.comparison.gaps(metric, best)["verdict"]
    verdicts = all_verdicts[ranked.index[1:]]
    yield f"{best} has the highest {figure}. {_lead(analysis, best, verdicts)}"
    yield from _against_popularity(analysis, ranked, verdicts)
    baseline = analysis.baseline
    is_named = analysis.comparison.baseline is not None
    if is_named and best != baseline and math.isfinite(bounds.change):
        is_tested = all(analysis.outcomes[n].shows_training_noise for n in (best, baseline))
        yield (
            f"Against the baseline {baseline}, {best} changes {metric} by {bounds.change:+.1f}% "
            f"({'95% interval' if is_tested else OVER_USERS} {bounds.change_low:+.1f}% to "
            f"{bounds.change_high:+.1f}%)."
        )


def _lead(analysis: Analysis, best: str, verdicts: pd.Series) -> str:
    labels = {verdict: list(verdicts.index[verdicts == verdict]) for verdict in Verdict}
    if len(labels[Verdict.CLEAR]) == len(verdicts):
        return "Its lead over every other model is beyond noise."
    sentences = []
    if labels[Verdict.NOISE]:
        sentences.append(f"Its lead over {listed(labels[Verdict.NOISE])} is within noise.")
    if untested := labels[Verdict.UNTESTED]:
        outcomes = [analysis.outcomes[label] for label in (best, *untested)]
        if outcomes[0].is_given:
            remedy = "that needs lists from several trainings"
        elif any(outcome.variant.fixes_seed for outcome in outcomes):
            remedy = "take the seed out of the models' options, and run several seeds (--seeds 5)"
        else:
            remedy = "run several seeds (--seeds 5)"
        sentences.append(
            f"One seed cannot show whether its lead over {listed(untested)} would survive "
            f"another training: {remedy}."
        )
    return " ".join(sentences)


def _against_popularity(
    analysis: Analysis, ranked: pd.Series, verdicts: pd.Series
) -> Iterator[str]:
    shared = [n for n in ranked.index if analysis.outcomes[n].record.personalised is False]
    personal = ranked.drop(shared)
    if not shared or personal.empty:
        return
    strongest = shared[0]
    if strongest == ranked.index[0]:
        if (verdicts[personal.index] == Verdict.CLEAR).all():
            yield f"A non-personalised baseline wins: {strongest} beats every personalised model."
        else:
            yield f"{strongest} is not personalised, yet no model is shown to be more accurate."
    elif verdicts[strongest] is Verdict.NOISE:
        yield f"{strongest} is not personalised, yet no model is clearly more accurate."
    elif lower := list(personal.index[personal < ranked[strongest]]):
        yield f"{strongest} is not personalised, yet its figure is above that of {listed(lower)}."


def bias_findings(analysis: Analysis) -> Iterator[str]:
    """PL alone can call the same few trending items unbiased, so Coverage and Gini stand by it."""
    # A single model is described, not ranked, so it may be degenerate.
    means = analysis.sound if len(analysis.means) > 1 else analysis.means
    lifts = means[analysis.at("PL")].dropna().sort_values(kind="stable")
    if lifts.empty:
        return
    coverage, gini = means[analysis.at("Coverage")], means[analysis.at("Gini")]
    leads = {lifts.index[-1]: " has the highest PL. Its", lifts.index[0]: " has the lowest PL. Its"}
    for label, lead in (leads if len(lifts) > 1 else {lifts.index[0]: "'s"}).items():
        yield (
            f"{label}{lead} lists are {_LIFT[analysis.lift(label)]} its users' profiles "
            f"(PL {lifts[label]:+.1f}%), and reach {coverage[label]:.1%} of the items "
            f"(Gini {gini[label]:.3f})."
        )
    if len(lifts) > 1 and coverage.max() > coverage.min():
        yield (
            f"{coverage.idxmax()} reaches the most items ({coverage.max():.1%}), and "
            f"{coverage.idxmin()} the fewest ({coverage.min():.1%})."
        )


def data_findings(profile: dict[str, float], drift_from_first: float | None) -> Iterator[str]:
    yield (
        f"{profile['users']:,} users and {profile['items']:,} items. The most popular fifth of the "
        f"items holds {profile['share_of_rows_in_top_fifth_of_items']:.0%} of the interactions."
    )
    if drift_from_first is not None and math.isfinite(drift_from_first):
        yield (
            f"Popularity drifts by {drift_from_first:.3f} from the first stage to the last, on a "
            "scale from 0 to 0.693."
        )
    everyone, large = (
        profile.get(f"rating_popularity_correlation_{who}", math.nan)
        for who in ("all_users", "large_profiles")
    )
    if math.isfinite(everyone + large):
        yield (
            f"An item's mean rating correlates with its popularity at {everyone:+.2f}, and at "
            f"{large:+.2f} among the 20% largest profiles."
        )
