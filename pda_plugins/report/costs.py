"""What a budget costs, as a table and in plain words."""

from collections.abc import Iterator

import pandas as pd

from pda_plugins.report.tables import ShownTable, figure
from pda_plugins.report.wording import MOST_NAMED, OVER_USERS, listed
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.costs import Costs
from pda_plugins.study.curves import EXPONENT, METHODS, PRICES
from pda_plugins.study.evidence import Verdict

COSTS_LEGEND = (
    "The share of its recall that a model keeps, at each method's gentlest setting that meets the "
    "budget. A dash means that no setting that was tried meets it."
)
_IN_WORDS = {PRICES: "exposure prices", EXPONENT: "a lower exponent"}
_LEADS = {
    Verdict.CLEAR: "the gap is beyond noise",
    Verdict.NOISE: "the gap is within noise",
    Verdict.UNTESTED: "one training cannot show whether that gap would survive another",
}


def costs_table(comparison: Comparison) -> ShownTable | None:
    if not comparison.costs:
        return None
    cells, values = [], []
    for label, costs in comparison.costs.items():
        metric, shares = costs.question.metric, costs.kept["share"].reindex(costs.methods)
        head = {"Recall kept": label, "budget": str(costs.budget)}
        values.append(head | {f"own {metric}": costs.own[metric]} | shares.to_dict())
        shown = {method: "-" if pd.isna(s) else f"{s:.0%}" for method, s in shares.items()}
        cells.append(head | {f"own {metric}": figure(metric, costs.own[metric])} | shown)
    table = pd.DataFrame(values)
    order = [*table.columns[:3], *(method for method in METHODS if method in table)]
    return ShownTable(pd.DataFrame(cells)[order].fillna(""), table[order], left=2)


def cost_findings(comparison: Comparison) -> Iterator[str]:
    """For the most accurate models. The table has the others."""
    recalls = {
        label: costs.own[costs.question.recall]
        for label, costs in comparison.costs.items()
        if label not in comparison.degenerate
    }
    for label in sorted(recalls, key=recalls.__getitem__, reverse=True)[:MOST_NAMED]:
        if recalls[label] > 0:
            yield " ".join(_sentences(label, comparison.costs[label]))


def _sentences(label: str, costs: Costs) -> Iterator[str]:
    question, budget = costs.question, costs.budget
    own = f"{label}'s {question.metric} is {figure(question.metric, costs.own[question.metric])}"
    if costs.is_met_already:
        yield f"{own}, so it meets the budget {budget} as it is."
        return
    if not costs.reaching:
        yield f"{own}, and no setting that was tried meets the budget {budget}."
        return
    best, *others = costs.kept.index
    kept = costs.kept.loc[best]
    kind = "95% interval" if costs.outcome.shows_training_noise else OVER_USERS
    yield (
        f"{own}. Within the budget {budget} it keeps {kept.share:.0%} of its "
        f"{question.recall} with {_in_words(best)} ({kind} {kept.low:.0%} to {kept.high:.0%})."
    )
    if kept.low <= 1 <= kept.high:
        yield "That change is within noise."
    if question.name not in ("Gini", "Coverage"):
        points = costs.at_budget(best)
        coverage, gini = (points[f"{name}@{question.k}"].mean() for name in ("Coverage", "Gini"))
        yield f"Its lists then reach {coverage:.1%} of the items (Gini {gini:.3f})."
    if others:
        share = costs.kept["share"][others[0]]
        yield f"With {_in_words(others[0])} it keeps {share:.0%}, and {_LEADS[costs.lead()]}."
    short = [_in_words(method) for method in costs.methods if method not in costs.reaching]
    if short:
        yield f"No setting that was tried meets that budget with {listed(short, 'or')}."


def _in_words(method: str) -> str:
    return _IN_WORDS.get(method, method)
