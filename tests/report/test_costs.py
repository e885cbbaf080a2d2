"""What a report says and shows of a budget's cost."""

import html
import re
from itertools import combinations
from pathlib import Path

import matplotlib.style
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import pda_plugins as pda
from pda_plugins.report import figures
from pda_plugins.report.frontier_figure import frontiers


def studied(data, models, metric, methods=None, **study):
    study |= {"data": data, "models": models, "frontier": {"metric": metric, "methods": methods}}
    return pda.run_study(study, workers=1)


def test_compare_says_and_shows_what_a_budget_costs(cli, log):
    log.to_frame()[["user", "item", "timestamp"]].to_csv("log.csv", index=False)
    flags = ("-m", "BPRMF(epochs=30)", "--frontier", "Gini<=0.6", "--out", "out")
    printed, progress = cli("compare", "log.csv", *flags)
    assert "meets the budget" not in progress
    points = pd.read_csv("out/frontier.csv")
    kept = points[points["Gini@20"] <= 0.6].groupby("method").recall_kept.first()
    assert {"prices", "Adjusted"} <= set(kept.index) and "XQuAD" not in kept
    (finding,) = (line for line in printed.splitlines() if "Within the budget Gini@20<=0.6" in line)
    assert f"keeps {kept.max():.0%} of its Recall@20" in finding and "users alone" in finding
    assert re.search("No setting that was tried meets that budget with .*XQuAD", finding)
    page = html.unescape(Path("out/report.html").read_text())
    assert finding in page and 'alt="What less bias costs"' in page
    (figure,) = Path("out").glob("report_files/*/frontier.pdf")
    shares = pd.read_csv(figure.with_name("budget-costs.csv")).iloc[0]
    assert shares[kept.index].tolist() == pytest.approx(kept.tolist())


def test_a_lead_of_one_method_needs_seeds_and_a_cost_is_the_mean_over_them(split):
    study = (split, "PDA(epochs=15)", "PL_recent<=100", ["Adjusted", "PopularityCompensation"])
    assert "one training cannot show" in studied(*study).summary
    done = studied(*study, seeds=[0, 1, 2])
    assert "the gap is beyond noise" in done.summary
    points = done.frontier
    within = points[points["PL_recent@20"] <= 100].groupby(["method", "seed"]).first()
    shares = (
        within["Recall@20"].groupby("method").mean()
        / points["Recall@20"][points.setting == "none"].mean()
    )
    kept = done.comparisons[0].costs["PDA(epochs=15)"].kept
    assert kept.share.to_dict() == pytest.approx(shares.to_dict())
    assert (kept.low < kept.share).all() and (kept.share < kept.high).all()


@pytest.mark.parametrize(
    ("budget", "finding"),
    [
        ("Gini<=1", "meets the budget Gini@20<=1 as it is"),
        ("Gini<=0.1", "no setting that was tried meets the budget"),
        ("APLT>=0.01", "That change is within noise. Its lists then reach"),
    ],
)
def test_a_budget_that_is_met_out_of_reach_or_free_is_called_so(split, budget, finding):
    assert finding in studied(split, "MostPop", budget, "XQuAD").summary


def test_every_curve_has_its_own_label_and_none_overlap(split):
    methods = ["exponent", "XQuAD", "PopularityCompensation", "CalibratedPopularity"]
    (comparison,) = studied(split, ["MostPop", "PDA(epochs=2)"], "Gini", methods).comparisons
    with matplotlib.style.context(["default", figures.STYLE]):
        figure = frontiers(comparison.costs)
        FigureCanvasAgg(figure).draw()
    for axes, first in zip(figure.axes, ["Adjusted", "exponent"], strict=True):
        labels = [text for text in axes.texts if text.get_text()]
        assert [label.get_text().split()[0] for label in labels] == [first, *methods[1:]]
        for label, line in zip(labels, axes.lines, strict=False):
            assert list(label.xy) == list(line.get_xydata()[-1])
        boxes = [label.get_window_extent() for label in labels]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
