"""Each limit, in one process with 4 GB of address space and 30 seconds of processor time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

CAPPED = """
import json, resource, psutil, numpy as np, pandas as pd, pda_plugins as pda
import pda_cornac.bridge, pda_lenskit.bridge, pda_recbole.bridge
from pda_plugins.data import limits

n = np.arange(300_000)
wide = pda.read_interactions(pd.DataFrame({"user": n // 2, "item": n, "rating": n % 5, "time": n}))
popular = pda.MostPop().fit(wide)
cap = psutil.Process().memory_info().vms + 4 * 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times()[:2])) + 30,) * 2)

def message(job):
    try:
        job()
    except pda.InputError as error:
        return str(error)

def too_many_rows():
    limits.MAX_ROWS = 99
    pda.read_interactions("log.parquet")

jobs = {
    "k is 10,000,000,000, and the limit": lambda: popular.recommend(k=10**10),
    "k is 3,000,000,000": lambda: pda.evaluate(None, wide, k=[5, 3 * 10**9]),
    "lists of 1,000 items for 150,000 users needs about 7.2 GB": lambda: popular.recommend(k=1000),
    "150,000 x 300,000 scores needs about": lambda: popular.score(wide.user_ids),
    "n_stages is 1,000,000,000, and the limit": lambda: pda.stage_split(wide, 10**9),
    "300,000 items in 1,000 stages needs": lambda: pda.PD(n_stages=1000).fit(wide),
    "PDA, with 4,096 factors": lambda: pda.PDA(factors=4096).fit(wide),
    "AutoPDA, with 4,096 factors": lambda: pda.AutoPDA(factors=4096).fit(wide),
    "150,000 users, needs about 180.0 GB": lambda: pda.build_model("cornac:UserKNN").fit(wide),
    "recbole:EASE, with dense": lambda: pda.build_model("recbole:EASE").fit(wide),
    "lenskit:EASE, with dense": lambda: pda.build_model("lenskit:EASE").fit(wide),
    "over 100,000 cells": lambda: pda.run_study("cells.yaml"),
    "counting aliases": lambda: pda.run_study("aliases.yaml"),
    "not valid YAML": lambda: pda.run_study("circle.yaml"),
    "the limit for a study file": lambda: pda.run_study("long.yaml"),
    "Reading huge.csv needs about 30.0 GB": lambda: pda.read_interactions("huge.csv"),
    "has 100 rows, and the limit is 99": too_many_rows,
}
print(json.dumps({expected: message(job) for expected, job in jobs.items()}))
"""


def test_what_is_past_a_limit_is_refused_before_it_costs_anything(python):
    pd.DataFrame({"user": np.arange(100), "item": 1}).to_parquet("log.parquet")
    grid = {key: list(range(999)) for key in ("gamma", "l2", "alpha")}
    study = {"data": "log.parquet", "models": {"model": "PDA", "grid": grid}}
    Path("cells.yaml").write_text(json.dumps(study))
    levels = (f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))
    Path("aliases.yaml").write_text("a0: &a0 {x: 1}\n" + "".join(levels))
    Path("circle.yaml").write_text("models: &a [*a]")
    Path("long.yaml").write_text("#" * 2_000_000)
    with Path("huge.csv").open("w") as sparse:
        sparse.truncate(10**10)
    messages = json.loads(python(CAPPED).splitlines()[-1])
    assert {wanted: found for wanted, found in messages.items() if wanted not in str(found)} == {}
