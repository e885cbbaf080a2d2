"""The findings in plain words. Every sentence is computed from the results."""

import math
from collections.abc import Iterator, Sequence

from pda_plugins.report.analysis import Analysis
from pda_plugins.report.effects import Effect
from pda_plugins.study.running import FEW_USERS

_LIFT = {1: "more popular than", -1: "less popular than", 0: "within noise of"}


def model_findings(analysis: Analysis, effects: list[Effect]) -> Iterator[str]:
    comparison = analysis.comparison
    if failed := [outcome.label for outcome in comparison.outcomes if outcome.failures]:
        yield f"Failed, and so left out: {_listed(failed)}."
    if not analysis.outcomes:
        return
    if analysis.accuracy is not None:
        yield from _accuracy(analysis, analysis.accuracy)
    yield from _bias(analysis)
    for effect in effects:
        moved = (
            f"{effect.model}'s {effect.option} moves PL by up to {effect.largest['PL']:.1f} points"
        )
        if effect.flips:
            low, high = effect.flips[0]
            yield (
                f"{moved}, and flips the conclusion: lists are less popular than users' profiles "
                f"under {low}, and more popular under {high}."
            )
        else:
            yield f"{moved}, without flipping the conclusion."
    n_users = max(outcome.pooled.counts["users"] for outcome in analysis.outcomes.values())
    if n_users < FEW_USERS:
        yield f"Only {n_users:.0f} users were judged, which is too few to compare models."


def _accuracy(analysis: Analysis, metric: str) -> Iterator[str]:
    ranked = analysis.means[metric].sort_values(ascending=False, kind="stable")
    best = ranked.index[0]
    bounds = analysis.uncertainty[metric].loc[best]
    figure = f"{metric} of {ranked[best]:.4f} (95% interval {bounds.low:.4f} to {bounds.high:.4f})"
    if len(ranked) == 1:
        yield f"{best} has a {figure}."
        return
    close = analysis.within_noise_of(best, metric)
    if close:
        yield f"{best} has the highest {figure}. Its lead over {_listed(close)} is within noise."
    else:
        yield f"{best} has the highest {figure}. Its lead over every other model is beyond noise."
    shared = [n for n in ranked.index if analysis.outcomes[n].details.get("personalised") is False]
    if shared and len(shared) < len(ranked):
        if shared[0] == best:
            yield f"A non-personalised baseline wins: no personalised model beats {best}."
        elif shared[0] in close:
            yield f"{shared[0]} is not personalised, yet no model is clearly more accurate."
        elif beaten := [
            n for n in ranked.index if n not in shared and ranked[n] < ranked[shared[0]]
        ]:
            yield f"{shared[0]} is not personalised, yet scores above {_listed(beaten)}."
    if (
        analysis.comparison.baseline is not None
        and best != analysis.baseline
        and math.isfinite(bounds.change)
    ):
        yield (
            f"Against the baseline {analysis.baseline}, {best} changes {metric} by "
            f"{bounds.change:+.1f}% ({bounds.change_low:+.1f}% to {bounds.change_high:+.1f}%)."
        )


def _bias(analysis: Analysis) -> Iterator[str]:
    """PL alone can call the same few trending items unbiased, so Coverage and Gini stand by it."""
    lifts = analysis.means[analysis.at("PL")].dropna().sort_values(kind="stable")
    if lifts.empty:
        return
    coverage = analysis.means[analysis.at("Coverage")]
    narrowest = coverage.idxmin()
    leads = {lifts.index[-1]: " has the highest PL. Its", lifts.index[0]: " has the lowest PL. Its"}
    for label, lead in (leads if len(lifts) > 1 else {lifts.index[0]: "'s"}).items():
        yield (
            f"{label}{lead} lists are {_LIFT[analysis.lift(label)]} its users' profiles "
            f"(PL {lifts[label]:+.1f}%), and reach {coverage[label]:.1%} of the items "
            f"(Gini {analysis.means[analysis.at('Gini')][label]:.3f})."
        )
    if len(lifts) > 1 and coverage.max() > coverage.min():
        yield (
            f"{coverage.idxmax()} reaches the most items ({coverage.max():.1%}), and {narrowest} "
            f"the fewest ({coverage.min():.1%})."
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


def _listed(labels: Sequence[str]) -> str:
    shown = [*labels[:3], f"{len(labels) - 3} more"] if len(labels) > 4 else list(labels)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
