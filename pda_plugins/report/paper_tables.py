"""Tables 1 to 3 of Zhang et al. (2021) from our results, and whether its claims hold in them."""

from collections.abc import Iterator

import pandas as pd

from pda_plugins.evaluation.uncertainty import LEVEL
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.tables import ShownTable, figure
from pda_plugins.study.evidence import Verdict, compare, sample_of
from pda_plugins.study.paper import FORECASTS, SUBSTAGES

_ACCURACY = ("Recall", "Precision", "HR", "NDCG")
DECONFOUNDING = ("MostPop", "BPRMF", "xQuAD", "BPR-PC", "DICE", "PD")
_ADJUSTED = tuple(f"{name} {way}" for name in ("BPRMF-A", "DICE-A", "PDA") for way in FORECASTS)
_ADJUSTING = ("MostRecent", "BPRMF(t)-pop", *_ADJUSTED)
_BEYOND = ("DecayPop", "AutoPDA")
# The Douban figures of the paper's Tables 1 and 2, in the order of their rows and columns.
_DOUBAN_1 = (
    (0.0218, 0.0297, 0.2373, 0.0349, 0.0490, 0.0256, 0.3737, 0.0406),
    (0.0274, 0.0336, 0.2888, 0.0405, 0.0581, 0.0291, 0.4280, 0.0475),
    (0.0274, 0.0336, 0.2895, 0.0391, 0.0581, 0.0291, 0.4281, 0.0473),
    (0.0282, 0.0307, 0.2863, 0.0381, 0.0582, 0.0271, 0.4260, 0.0457),
    (0.0273, 0.0336, 0.2845, 0.0421, 0.0513, 0.0273, 0.4000, 0.0460),
    (0.0453, 0.0454, 0.3970, 0.0607, 0.0843, 0.0362, 0.5271, 0.0686),
)
_DOUBAN_2 = (
    (0.0398, 0.0582, 0.0711, 0.0615),
    (0.0495, 0.0682, 0.0929, 0.0760),
    (0.0482, 0.0666, 0.0898, 0.0744),
    (0.0486, 0.0667, 0.0901, 0.0746),
    (0.0494, 0.0681, 0.0890, 0.0736),
    (0.0494, 0.0680, 0.0882, 0.0734),
    (0.0564, 0.0746, 0.1066, 0.0845),
    (0.0565, 0.0745, 0.1066, 0.0843),
)
_DOUBAN_3 = ((124, 68, 57, 97),)


def _columns(metrics: tuple[str, ...], cutoffs: tuple[int, ...] = (20, 50)) -> list[str]:
    return [f"{metric}@{k}" for k in cutoffs for metric in metrics]


def _gain_of_pd(accuracy: pd.DataFrame) -> pd.DataFrame:
    """With RI: PD's mean relative improvement over each row, in percent."""
    gains = 100 * (accuracy.loc["PD"] / accuracy - 1).drop("PD")
    means = {f"RI@{k}": gains[_columns(_ACCURACY, (k,))].mean(axis=1) for k in (20, 50)}
    return accuracy.assign(**means)


def _table(ours: pd.DataFrame, published: pd.DataFrame | None) -> ShownTable:
    def cells(values: pd.DataFrame) -> pd.DataFrame:
        def show(metric: str, value: float) -> str:
            is_percent = (metric.startswith("RI") or "@" not in metric) and pd.notna(value)
            return f"{value:.1f}%" if is_percent else figure(metric, value)

        return values.apply(lambda column: column.map(lambda value: show(column.name, value)))

    shown = cells(ours)
    if published is not None:
        shown += (" (" + cells(published).reindex(ours.index, fill_value="-") + ")").replace(
            " (-)", ""
        )
        ours = ours.join(published.add_suffix(" published"))
    return ShownTable(*(part.rename_axis("Model").reset_index() for part in (shown, ours)))


def paper_tables(analysis: Analysis, is_douban: bool) -> dict[str, ShownTable]:
    """By heading. For Douban, each cell has the published figure in brackets."""
    means = analysis.means
    first = means.loc[list(DECONFOUNDING), _columns(_ACCURACY)]
    second = means.loc[[*_ADJUSTING, *_BEYOND], _columns(("Recall", "NDCG"))]
    gains = 100 * (means.loc["PDA (b)"] / means.loc["BPRMF"] - 1)
    third = pd.DataFrame({m: [gains[_columns((m,))].mean()] for m in _ACCURACY}, ["PDA (b)"])
    published = (
        _gain_of_pd(pd.DataFrame(_DOUBAN_1, first.index, first.columns)),
        pd.DataFrame(_DOUBAN_2, _ADJUSTING, second.columns),
        pd.DataFrame(_DOUBAN_3, third.index, third.columns),
    )
    headings = (
        "Table 1: deconfounding, with PD's mean relative improvement (RI)",
        "Table 2: adjusting by (a) the last stage or (b) the linear forecast",
        "Table 3: PDA's improvement over BPRMF, averaged over the top 20 and top 50",
    )
    note = "; published figures in brackets" if is_douban else ""
    ours = (_gain_of_pd(first), second, third)
    return {
        heading + note: _table(own, theirs if is_douban else None)
        for heading, own, theirs in zip(headings, ours, published, strict=True)
    }


def claims_table(analysis: Analysis) -> ShownTable:
    columns = ["The paper's claim", "here", "evidence"]
    return ShownTable(pd.DataFrame(_claims(analysis), columns=columns), left=3)


def _claims(analysis: Analysis) -> Iterator[tuple[str, str, str]]:
    recall, spread = analysis.means["Recall@20"], analysis.means["RecRateStd@20"]

    def best(*labels: str) -> str:
        return recall[list(labels)].idxmax()

    def beats(winner: str, loser: str) -> tuple[str, str]:
        pair = [analysis.outcomes[label] for label in (winner, loser)]
        verdict = compare(sample_of(pair, "Recall@20"), pair, loser)["verdict"][winner]
        evidence = f"Recall@20: {winner} {recall[winner]:.4f}, {loser} {recall[loser]:.4f}"
        return _worded(verdict, recall[winner] > recall[loser]), evidence

    yield "PD beats every baseline of Table 1", *beats("PD", best(*DECONFOUNDING[:-1]))
    rival = spread[list(DECONFOUNDING[1:-1])].idxmin()
    yield (
        "PD's recommendation rates are the most even",
        _worded(_over_seeds(analysis, "RecRateStd@20", "PD", rival), spread["PD"] < spread[rival]),
        f"RecRateStd@20: PD {spread['PD']:.4f}, {rival} {spread[rival]:.4f}",
    )
    yield "Popularity by stage beats global popularity", *beats("PD", "PD-G")
    yield "A forecast improves PD", *beats("PDA (b)", "PD")
    yield "A forecast improves BPRMF", *beats("BPRMF-A (b)", "BPRMF")
    yield (
        "PDA beats every baseline of Table 2",
        *beats(best(*_ADJUSTING[-2:]), best(*_ADJUSTING[:-2])),
    )
    yield "The linear forecast beats the last stage", *beats("PDA (b)", "PDA (a)")
    if finer := [label for n in SUBSTAGES if (label := f"PDA N={n}") in recall]:
        yield "A finer forecast improves PDA", *beats(best(*finer), "PDA (a)")


def _over_seeds(analysis: Analysis, metric: str, first: str, second: str) -> Verdict:
    """For a metric that has no value for each user."""
    from scipy.stats import ttest_rel

    if analysis.n_seeds == 1:
        return Verdict.UNTESTED
    seeds = analysis.by_seed(metric)
    return Verdict.CLEAR if ttest_rel(seeds[first], seeds[second]).pvalue < LEVEL else Verdict.NOISE


def _worded(verdict: Verdict, is_as_claimed: bool) -> str:
    if verdict is Verdict.NOISE:
        return "within noise"
    if verdict is Verdict.UNTESTED:
        return "needs seeds (ahead)" if is_as_claimed else "needs seeds (behind)"
    return "holds" if is_as_claimed else "fails"
