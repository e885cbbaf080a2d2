import html
import re
from itertools import combinations
from pathlib import Path

import matplotlib.style
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import pda_plugins as pda
from pda_plugins.report import figures
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.effects import option_effects
from pda_plugins.report.findings import model_findings
from pda_plugins.report.page import write_report

HOSTILE = ["<script>alert(1)</script>", "=1+1", r"$\bad{ & 50%_#"]


def analysed(data, models, **study):
    done = pda.run_study({"data": data, "models": models} | study, workers=1)
    return Analysis(done.comparisons[0])


def findings(analysis):
    return " ".join(model_findings(analysis, option_effects(analysis)))


@pytest.fixture(scope="module")
def folder(log, tmp_path_factory):
    models = [
        {"model": m, "name": n}
        for m, n in zip(("PDA", "MostPop", "DecayPop"), HOSTILE, strict=True)
    ]
    models.append({"model": "UserKNN", "grid": {"min_nbrs": [1, 2]}})
    study = {"name": HOSTILE[0], "data": {"log": log, "name": "../" + HOSTILE[0]}, "models": models}
    pda.run_study(study, out := tmp_path_factory.mktemp("report"), workers=1)
    return out


def test_the_page_has_its_parts_in_order_and_needs_no_other_file(folder):
    page = (folder / "report.html").read_text()
    parts = [
        "Findings",
        "Results",
        "Accuracy against bias",
        "Recommendation rate by popularity group",
    ]
    parts += [
        "Popularity against times recommended",
        "Bias by user group",
        "What the options change",
    ]
    parts += ["Drift", "Rating against popularity", "Methods", "Versions"]
    assert [name for name in re.findall(r"<h\d>(.*?)</h", page) if name in parts] == parts
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    for effective in (
        "learning_rate=0.1",
        "validation_share=0.3",
        "half_life=[",
        "Ties are broken",
        "numpy 2",
    ):
        assert effective in page
    assert len(list(folder.glob("report_files/*/*.pdf"))) == page.count("<img") == 6


def test_names_stay_text_in_html_latex_and_csv(folder):
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert all(name in html.unescape(page) for name in HOSTILE)
    (table,) = folder.glob("report_files/*/results-20.tex")
    assert r"\$\textbackslash{}bad\{ \& 50\%\_\#" in table.read_text()
    assert r"\textless{}script\textgreater{}" in table.read_text()
    for path in (folder / "results.csv", table.with_suffix(".csv")):
        assert "'=1+1" in pd.read_csv(path, dtype=str).to_numpy()


def test_findings_say_when_a_lead_is_noise_or_a_baseline_wins(split):
    assert "is within noise" in findings(analysed(split, ["PDA", "PDA(l2=0.0101)"]))
    models = ["BPRMF(epochs=30)", "DecayPop"]
    assert "baseline wins" not in findings(analysed(split, models))
    assert "baseline wins" in findings(analysed(split, models, seeds=[0, 1, 2]))


def test_an_option_that_flips_the_conclusion_is_named(public_data):
    data = {"log": public_data / "book-crossing.csv", "rating": "scenario_3"}
    grid = {"min_sim": [-1, 0], "min_nbrs": [1, 2]}
    analysis = analysed(data, {"model": "UserKNN", "grid": grid}, protocol="daniil")
    effects = {effect.option: effect for effect in option_effects(analysis)}
    lift = analysis.means["PL@10"].to_numpy().reshape(2, 2)
    assert effects["min_sim"].largest["PL"] == pytest.approx(abs(lift[0] - lift[1]).max())
    assert (len(effects["min_sim"].flips), effects["min_nbrs"].flips) == (2, [])
    assert re.search(r"min_sim moves PL by up to [\d.]+ points, and flips", findings(analysis))


@pytest.fixture(scope="module")
def thirty(split):
    grid = {
        "max_nbrs": [20, 21, 22, 23, 24],
        "min_nbrs": [1, 2, 9],
        "similarity_over": ["all", "common"],
    }
    return analysed(split, {"model": "UserKNN(min_sim=-1)", "grid": grid})


@pytest.mark.parametrize(
    "draw",
    [
        figures.accuracy_against_bias,
        figures.recommendation_rate,
        figures.popularity_against_exposure,
        figures.bias_by_user_group,
    ],
)
def test_no_labels_overlap_with_thirty_models(thirty, draw):
    with matplotlib.style.context(["default", figures.STYLE]):
        figure = draw(thirty)
        FigureCanvasAgg(figure).draw()
        names = [t for t in figure.findobj(Text) if re.match(r"\d+\. ", t.get_text())]
        texts = [
            t
            for t in [*names, *(t for a in figure.axes for t in a.texts)]
            if t.get_text() and t.get_visible()
        ]
        boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) >= 30
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_report_is_written_even_if_every_model_fails(log):
    pda.run_study(
        {"data": log.to_frame()[["user", "item"]], "split": "random", "models": "PDA"}, "out"
    )
    assert "PDA needs timestamps" in Path("out/report.html").read_text()


def test_seeds_may_choose_different_options(log):
    study = {"data": log, "models": "AutoPDA", "seeds": [0, 1]}
    (comparison,) = pda.run_study(study, workers=1).comparisons
    first, second = comparison.outcomes[0].fits
    first.record.chosen, second.record.chosen = {"half_life": 4}, {"inference_gamma": 2}
    write_report("Title", [comparison], {}, Path())
    assert "half_life=[4, null], inference_gamma=[null, 2]" in Path("report.html").read_text()
    assert f"forecast {first.record.relied_on['forecast']:.0%}" in Path("report.html").read_text()


def test_a_wrapper_is_known_by_what_it_wraps(log):
    models = ["XQuAD(MostPop)", "XQuAD(MostRecent, lambda_=0.9)", "XQuAD(MostPop, pool=30)"]
    analysis = analysed(log, [*models, "XQuAD(cornac:PDAUserKNN)"])
    assert [(e.model, e.option) for e in option_effects(analysis)] == [("XQuAD(MostPop)", "pool")]
    assert list(analysis.outcomes)[-1].endswith(" [core]")
