"""`report.html`, one file that opens offline, with its tables and figures beside it for a paper."""

import base64
import io
import json
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from pda_plugins.data.profile import describe, item_ratings
from pda_plugins.data.writing import replacing, write_csv, write_text
from pda_plugins.evaluation.uncertainty import RESAMPLES
from pda_plugins.popularity.drift import drift
from pda_plugins.report import figures, tables
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.costs import COSTS_LEGEND, costs_table
from pda_plugins.report.effects import option_effects
from pda_plugins.report.findings import data_findings, model_findings
from pda_plugins.report.frontier_figure import frontiers
from pda_plugins.report.tables import ShownTable
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.outcomes import Outcome


@dataclass
class Section:
    """One data set's part of the page. Adding a table or a figure also writes its files."""

    comparison: Comparison
    folder: Path
    findings: list[str] = field(default_factory=list)
    tables: dict[str, ShownTable] = field(default_factory=dict)
    images: dict[str, str] = field(default_factory=dict)
    analysis: Analysis | None = None
    exhibits: dict[str, str] = field(default_factory=dict)  # headings of what stands first, by name

    def exhibit(self, heading: str) -> str:
        """Reserve a place at the top for a table or a figure, and give the name to add it by."""
        name = _slug(re.split("[:,]", heading)[0])
        self.exhibits[name] = heading
        return name

    def add_table(self, name: str, table: ShownTable) -> None:
        self.tables[name] = table
        write_csv(
            table.cells if table.values is None else table.values, self.folder / f"{name}.csv"
        )
        write_text(table.to_latex(), self.folder / f"{name}.tex")

    def add_figure(self, name: str, figure: Figure) -> None:
        figure.savefig(drawing := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        figure.set_layout_engine("none")  # the layout is done, and is most of the cost
        self.images[name] = base64.b64encode(drawing.getvalue()).decode()
        figure.savefig(page := io.BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
        with replacing(self.folder / f"{name}.pdf") as partial:
            partial.write_bytes(page.getvalue())


def write_report(
    title: str,
    comparisons: Sequence[Comparison],
    versions: dict[str, str],
    folder: Path,
    extend: Callable[[Section], None] | None = None,
) -> None:
    sections = []
    with matplotlib.style.context(["default", figures.STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for number, comparison in enumerate(comparisons, 1):
            slug = _slug(comparison.dataset)
            section = Section(comparison, folder / "report_files" / f"{number}-{slug}")
            if comparison.outcomes:
                _add_models(section)
            _add_data(section)
            if extend is not None:
                extend(section)
            sections.append(section)
    templates = Environment(
        loader=PackageLoader("pda_plugins.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["settings"] = _settings
    page = templates.get_template("report.html.jinja").render(
        title=title,
        sections=sections,
        versions=versions,
        resamples=RESAMPLES,
        legend=tables.LEGEND,
        mark=tables.MARK,
        costs_legend=COSTS_LEGEND,
        remarks=tables.remarks,
        chosen=_chosen_options,
    )
    write_text(page, folder / "report.html")


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-")


def _add_models(section: Section) -> None:
    comparison = section.comparison
    analysis = Analysis(comparison)
    effects = option_effects(analysis)
    section.findings += model_findings(analysis, effects)
    if not analysis.outcomes:
        return
    section.analysis = analysis
    for k in comparison.judging.k:
        section.add_table(f"results-{k}", tables.results_table(comparison, k))
    if (steps := tables.steps_table(comparison)) is not None:
        section.add_table("steps", steps)
    if not comparison.finished[0].is_given:
        section.add_table("training", tables.training_table(comparison))
    for metric in analysis.uncertainty:
        name = f"uncertainty-{metric.partition('@')[0].lower()}"
        section.add_table(name, tables.uncertainty_table(analysis, metric))
    if effects:
        section.add_table("option-effects", tables.effects_table(effects))
    if analysis.accuracy is not None:
        section.add_figure("accuracy-against-bias", figures.accuracy_against_bias(analysis))
    if (costs := costs_table(comparison)) is not None:
        section.add_table("budget-costs", costs)
        section.add_figure("frontier", frontiers(comparison.costs))
    section.add_figure("recommendation-rate", figures.recommendation_rate(analysis))
    section.add_figure("popularity-against-exposure", figures.popularity_against_exposure(analysis))
    section.add_figure("bias-by-user-group", figures.bias_by_user_group(analysis))


def _add_data(section: Section) -> None:
    log = section.comparison.log
    profile, total_drift = describe(log), None
    section.add_table("data", tables.profile_table(profile))
    if log.timestamps is not None:
        stages = drift(log, section.comparison.source.get("split", {}).get("n_stages"))
        total_drift = stages.from_first.iloc[-1]
        section.add_table("drift", tables.drift_table(stages))
        section.add_figure("drift", figures.drift(stages))
    if log.ratings is not None:
        section.add_figure(
            "rating-against-popularity", figures.rating_against_popularity(item_ratings(log))
        )
    if not section.comparison.outcomes:
        section.findings += data_findings(profile, total_drift)


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{n}={json.dumps(v, default=str, ensure_ascii=False):.300}" for n, v in values.items()
    )


def _chosen_options(outcome: Outcome) -> dict[str, list[Any]]:
    """What each cell chose on validation rows, by tuning or by itself."""
    chosen = [(fit.record.tuned or {}) | fit.record.chosen for fit in outcome.fits]
    return {name: [own.get(name) for own in chosen] for names in chosen for name in names}
