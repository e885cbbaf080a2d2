import tomllib

from tests.lower_bounds import PYPROJECT, pins


def test_the_named_groups_are_pinned_to_their_lower_bounds():
    project = {
        "dependencies": ["ruamel.yaml>=0.18", "lazy-loader >= 0.4.1"],
        "optional-dependencies": {
            "named": ["pda-plugins[other]", "recbole>=1.2.0,<1.3", "pandas<3"],
            "other": ["torch>=2.4"],
        },
    }
    expected = ["ruamel.yaml==0.18", "lazy-loader==0.4.1", "recbole==1.2.0"]
    assert pins(project, ["core", "named"]) == expected


def test_every_dependency_of_the_core_has_a_lower_bound():
    project = tomllib.loads(PYPROJECT.read_text())["project"]
    assert len(pins(project, ["core"])) == len(project["dependencies"])
