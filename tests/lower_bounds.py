"""Pin each dependency in pyproject.toml to its lower bound, for `make test-lowest`.

    python tests/lower_bounds.py core torch

A resolver that is asked for the lowest versions passes over a bound that cannot be installed.
With exact pins, such a bound stops the installation.
"""

import re
import sys
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def pins(project, groups):
    """A line `name==version` for each dependency of the groups, which are extras or "core"."""
    requirements = {"core": project["dependencies"], **project["optional-dependencies"]}
    lines = []
    for group in groups:
        for requirement in requirements[group]:
            name = re.match(r"[\w.-]+", requirement)[0]
            bound = re.search(r">=\s*([\w.]+)", requirement)
            if bound:  # an upper limit, or another extra of ours, has none
                lines.append(f"{name}=={bound[1]}")
    return lines


if __name__ == "__main__":
    project = tomllib.loads(PYPROJECT.read_text())["project"]
    print(*pins(project, sys.argv[1:]), sep="\n")
