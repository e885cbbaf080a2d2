import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pda_plugins as pda
from pda_plugins import plugins


class LeastPop(pda.Recommender):
    def learn(self, train, validation):
        self.rarity = 1 / train.item_counts

    def score(self, users, items=None):
        return np.tile(self.rarity[self.item_codes(items)], (len(self.user_codes(users)), 1))


class Plugin:
    @pda.hookimpl
    def pda_models(self):
        return {"LeastPop": LeastPop}

    @pda.hookimpl
    def pda_metrics(self):
        return {"Length": pda.Metric(lambda lists: lists.lengths)}

    @pda.hookimpl
    def pda_forecasts(self):
        return {"first": lambda stages, settings: stages.counts[0]}


@pytest.fixture
def plugin():
    plugins.manager().register(plugin := Plugin())
    yield plugin
    plugins.manager().unregister(plugin)


def test_a_plugins_model_metric_and_forecast_reach_a_comparison(plugin, split):
    pda.check_model(LeastPop)
    study = {"data": split, "models": ["LeastPop", "PDA(forecast=first, epochs=2)"], "k": 7}
    rare, first = pda.run_study(study, workers=1).comparisons[0].outcomes
    assert (rare.pooled.summary["Length@7"], rare.pooled.summary["APLT@7"]) == (7, 1)
    assert first.details["forecast"] == "first"


def test_the_example_package_installs_and_reaches_a_study_in_worker_processes(python):
    package = Path(__file__).parents[1] / "docs" / "example_plugin"
    flags = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, package], check=True)
    code = """
import pda_plugins as pda, pda_example
pda.check_model(pda_example.LeastPop)
study = {"data": pda.generate_log(400, 300, 10_000), "models": ["LeastPop", "MostPop"]}
results = pda.run_study(study, workers=2).results
print(*results[results.metric == "Novelty@20"].value)
"""
    rare, popular = map(float, python(code, PYTHONPATH=str(Path("site").resolve())).split())
    assert rare > 2 * popular > 0


def test_two_plugins_cannot_share_a_name(plugin):
    plugins.manager().register(second := Plugin())
    with pytest.raises(pda.InputError, match="Two plugins register a model named 'LeastPop'"):
        plugins.registered("model")
    plugins.manager().unregister(second)


@pytest.mark.parametrize(
    "code",
    [
        "import pda_plugins",
        "import pda_plugins as pda; pda.PDA(forecast='last')",
        "from pda_plugins.cli.app import app; app(['--help'], standalone_mode=False)",
    ],
)
def test_starting_loads_nothing_heavy(python, code):
    heavy = "{'torch', 'numba', 'recbole', 'cornac', 'lenskit', 'implicit'}"
    assert python(f"{code}; import sys; print({heavy} & set(sys.modules))").endswith("set()")
