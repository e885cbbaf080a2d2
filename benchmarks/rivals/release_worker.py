"""Fits AutoPDA of release 0.2.0. It runs with that release's source first on the path.

Each line of input names a file of rows. The worker replaces it by the fitted model's arrays, and
then prints a line.
"""

import sys

import numpy as np
import pluggy

import pda_plugins as pda
from pda_plugins import plugins
from pda_plugins.popularity import forecasts


def use_own_plugins() -> None:
    """The installed entry points are today's, and that release cannot load all of them."""
    manager = pluggy.PluginManager(plugins.GROUP)
    manager.add_hookspecs(plugins.Hooks)
    manager.register(forecasts)
    plugins.manager = lambda: manager


def fit(path: str) -> None:
    with np.load(path) as stored:
        given = dict(stored)
    user_ids, item_ids = (np.arange(size) for size in given["shape"])

    def log_of(part: str, **ahead: object) -> pda.Interactions:
        users, items, times = (given[f"{part}_{name}"] for name in ("users", "items", "times"))
        return pda.Interactions.from_codes(
            users, items, user_ids, item_ids, timestamps=times, **ahead
        )

    train = log_of("train", cut_in_time=True, stage_edges=given.get("stage_edges"))
    assert np.array_equal(train.user_ids, user_ids) and np.array_equal(train.item_ids, item_ids)
    validation = log_of("validation") if "validation_users" in given else None
    options = {name: given[name].item() for name in ("seed", "inference_gamma") if name in given}
    model = pda.AutoPDA(threads=1, **options).fit(train, validation)
    np.savez(
        path,
        users=model.user_factors,
        items=model.item_factors,
        offsets=model.item_offsets(),
        forecast=model.forecast,
        inference_gamma=model.setting("inference_gamma"),
    )


if __name__ == "__main__":
    use_own_plugins()
    for line in sys.stdin:
        fit(line.rstrip("\n"))
        print("fitted", flush=True)
