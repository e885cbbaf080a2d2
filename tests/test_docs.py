import re
from pathlib import Path

import pytest

from pda_plugins.study.planning import Plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_runs_in_a_new_process(python, name):
    python(EXAMPLES[name])  # which asserts that it succeeds


def test_the_example_study_file_is_sound(log):
    log.to_frame().to_csv("ratings.csv", index=False)
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.DOTALL)[1]
    Path("study.yaml").write_text(text)
    assert len(Plan("study.yaml").cells) == 3 * (9 + 5 * 4)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
