"""Every interface from a file to evaluated lists, at three sizes, each in a new process."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv

import pda_plugins as pda
from benchmarks.logs import DATA
from benchmarks.peers import timed
from benchmarks.targets import Targets
from pda_plugins.data.limits import free_memory
from pda_plugins.data.writing import replacing
from pda_plugins.report.terminal import print_table

SIZES = {
    "100k": (4_000, 1_500, 100_000),
    "7M": (48_000, 26_000, 7_000_000),
    "70M": (480_000, 52_000, 70_000_000),
}
OWN_MODELS = {"recbole": "BPR", "cornac": "BPR", "lenskit": "ImplicitMF"}
OURS = [("python", "PDA"), ("command", "--no-report"), ("command", "--report")]
JOBS = OURS + [(name, model) for name, own in OWN_MODELS.items() for model in ("PDA", own)]
STEPS = ("import", "read", "split", "fit", "recommend", "evaluate", "report")
PDA = str(Path(sys.executable).with_name("pda"))
# What a comparison with a report cannot do without.
DEPENDENCIES = "jinja2, matplotlib.figure, numba, pandas, pydantic, scipy.linalg, typer"


class Timing(NamedTuple):
    steps: dict[str, float]
    total: float
    peak: float


def log_file(folder: Path, size: str) -> Path:
    """In RecBole's layout, which every interface can read."""
    path = folder / size / f"{size}.inter"
    if not path.exists():
        frame = pda.generate_log(*SIZES[size]).to_frame()
        frame.insert(2, "rating", frame.index % 5 + 1)
        with replacing(path) as partial, partial.open("wb") as file:
            file.write(b"user_id:token\titem_id:token\trating:float\ttimestamp:float\n")
            options = csv.WriteOptions(include_header=False, delimiter="\t")
            csv.write_csv(pa.table(frame), file, options)
    return path


def run(*command: Any, **environment: str) -> tuple[float, str]:
    """The seconds and the output of a command, in an empty folder."""
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        streams = {"stdout": output, "stderr": subprocess.PIPE}
        seconds = timed(subprocess.run, command, cwd=folder, env=env, check=True, **streams)
        output.seek(0)
        return seconds, output.read()


def measure(job: tuple[str, str], file: Path) -> Timing:
    """Page faults sway the core's short steps, so those get the best of three runs."""
    command = (sys.executable, "-m", "benchmarks.pipelines", job[0], file, job[1])
    totals, outputs = zip(*(run(*command) for _ in range(3 if job == OURS[0] else 1)), strict=True)
    found = list(map(json.loads, outputs))
    steps = {step: min(one["seconds"][step] for one in found) for step in found[0]["seconds"]}
    return Timing(steps, min(totals), max(one["peak"] for one in found))


def start_up(targets: Targets) -> None:
    compare = (PDA, "compare", DATA / "movietweetings-100k.dat", "-m", "PDA", "--out", "out")
    commands = {
        "import pandas": (sys.executable, "-c", "import pandas"),
        "pda --help": (PDA, "--help"),
        "import our dependencies": (sys.executable, "-c", f"import {DEPENDENCIES}"),
        "MovieTweetings with report": (*compare, "--min-count", "5"),
    }
    seconds = {name: median(run(*line)[0] for _ in range(7)) for name, line in commands.items()}
    with tempfile.TemporaryDirectory() as empty:
        last = commands["MovieTweetings with report"]
        seconds["the same, compiling"] = run(*last, NUMBA_CACHE_DIR=empty)[0]
    print_table(("Command", "seconds"), ((name, f"{s:.2f}") for name, s in seconds.items()))
    pandas, usage, imports, small, _ = seconds.values()
    targets.at_most("pda --help / import pandas", usage / pandas, 1)
    targets.at_most("MovieTweetings with report / importing dependencies", small / imports, 3)


def at_size(file: Path, jobs: list[tuple[str, str]]) -> dict[tuple[str, str], Timing]:
    timings = {job: measure(job, file) for job in jobs}
    rows = (
        [" ".join(job), *(f"{n:.2f}" if n else "" for n in (*map(t.steps.get, STEPS), *t[1:]))]
        for job, t in timings.items()
    )
    print_table((f"{file.stem} rows, seconds", *STEPS, "process", "peak GB"), rows)
    sys.stdout.flush()
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("generated"), help="for the logs")
    files = {size: log_file(parser.parse_args().folder.resolve(), size) for size in SIZES}
    targets = Targets()
    start_up(targets)
    at_size(files["100k"], JOBS)
    middle = at_size(files["7M"], JOBS)
    fitting = [
        job for job in JOBS if job[1] == "PDA" and 10 * middle[job].peak < free_memory() / 1e9
    ]
    large = at_size(files["70M"], list(dict.fromkeys([OURS[0], OURS[2], *fitting])))

    core, compare = middle[OURS[0]].steps, middle[OURS[1]].total
    for step in ("read", "split", "fit"):
        targets.at_most(f"{step}: 70M / 7M", large[OURS[0]].steps[step] / core[step], 15)
    targets.at_most("peak GB of the core at 70M", max(large[j].peak for j in OURS[::2]), 10)
    for name, ratio in (("recbole", 30), ("cornac", 5)):
        targets.at_least(f"{name}'s BPR / pda compare", middle[name, "BPR"].total / compare, ratio)
    for name, own in OWN_MODELS.items():
        expected = middle[name, own].total - middle[name, own].steps["fit"] + core["fit"]
        share = middle[name, "PDA"].total / expected
        targets.at_most(f"PDA in {name} / its own steps and the core's fit", share, 1.1)
    targets.finish()


if __name__ == "__main__":
    main()
