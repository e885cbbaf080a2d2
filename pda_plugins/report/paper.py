"""Running the experiments of Zhang et al. (2021), and adding its exhibits to the report."""

from pathlib import Path
from typing import Any

from pda_plugins.data.errors import require
from pda_plugins.report import paper_figures
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.page import Section
from pda_plugins.report.paper_tables import claims_table, paper_tables
from pda_plugins.report.publishing import StudyResults, run_into
from pda_plugins.report.tables import ShownTable
from pda_plugins.report.terminal import table_text
from pda_plugins.study.paper import paper_models
from pda_plugins.study.planning import Plan

_TITLE = "The experiments of Zhang et al. (2021)"
_CLAIMS = "The claims, by paired t-tests over users and seeds at 5%"


def run_paper(
    data: dict[str, Any], out: Path, seeds: list[int], full: bool, device: str, **running: Any
) -> StudyResults:
    """`data` is a study's section for one log, or for the Douban split."""
    require("torch", "The paper's DICE")
    is_douban = not isinstance(data["log"], Path)
    # That folder has stage numbers, and no finer times to cut a stage by.
    models = paper_models(full, device, with_substages=not is_douban)
    study = {"name": _TITLE, "protocol": "zhang", "data": data, "models": models, "seeds": seeds}
    plan = Plan(study | {"baseline": "BPRMF"}, name_keys=False)
    figures = {
        "Figure 4: recommendation rate over item groups": paper_figures.group_rates,
        "Figure 5: local against global popularity": paper_figures.local_against_global,
    }
    if not is_douban:
        figures["Figure 6: PDA with finer forecasts"] = paper_figures.substages

    def tables_of(analysis: Analysis) -> dict[str, ShownTable]:
        return paper_tables(analysis, is_douban) | {_CLAIMS: claims_table(analysis)}

    def add_exhibits(section: Section) -> None:
        comparison, analysis = section.comparison, section.analysis
        if analysis is None or len(comparison.finished) < len(comparison.outcomes):
            return
        for heading, table in tables_of(analysis).items():
            section.add_table(section.exhibit(heading), table)
        section.exhibits["drift"] = "Figure 2: popularity drift"
        for heading, draw in figures.items():
            section.add_figure(section.exhibit(heading), draw(analysis))

    done = run_into(out, plan, running, report=True, extend=add_exhibits)
    if len(done.failures):
        return done
    (comparison,) = done.comparisons
    tables = tables_of(Analysis(comparison))
    parts = [f"{heading}\n\n{table_text(table)}" for heading, table in tables.items()]
    head = f"{comparison.dataset}\n{comparison.split}\n"
    done.summary = "\n".join([head, *parts, f"The figures are in {out / 'report.html'}.\n"])
    return done
