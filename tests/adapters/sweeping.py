"""What the sweeps ask of a model. Each gets a process of its own, since it may crash."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import pda_plugins as pda

SLOW_IMPORTS = ["torch._dynamo", "pda_cornac.bridge", "pda_lenskit.bridge", "pytest"]
EPOCH_KEYS = (
    *("epochs", "n_epochs", "num_epochs", "iterations"),
    *("max_iter", "max_iters", "maxiter"),
)


def tiny_log():
    """More than 100 items, which some models rank while they train."""
    frame = pda.generate_log(n_users=80, n_items=160, n_rows=2000).to_frame()
    return frame.assign(rating=np.random.default_rng(0).integers(1, 6, len(frame)))


def observe(text):
    """Fit the model five times, and say what changes its scores."""
    log = tiny_log()
    epoch_keys = [key for key in pda.build_model(text).effective_options() if key in EPOCH_KEYS]

    def fitted(seed=0, factors=4, epochs=1):
        options = dict.fromkeys(epoch_keys, epochs)
        return pda.build_model(text, options, seed=seed, factors=factors).fit(log)

    model = fitted()
    users = model.train.user_ids
    scores = model.score(users)

    def differs(other):
        return not np.array_equal(scores, other.score(users), equal_nan=True)

    return {
        "details": model.details,
        "depends_on_seed": getattr(model, "depends_on_seed", True),
        "personalised": model.personalised,
        "share_scored": float(np.isfinite(scores).mean()),
        "gap_between_users": float(np.nanmax(np.abs(np.diff(scores) - np.diff(scores)[0]))),
        "changes_with": {
            "scoring again": differs(model),
            "fitting again": differs(fitted()),
            "seed": differs(fitted(seed=1)),
            "factors": differs(fitted(factors=6)),
            "epochs": differs(fitted(epochs=3)),
        },
    }


def sweep(text):
    """Check that the model is what it reports. Returns the message if it is refused."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    with ProcessPoolExecutor(1, context) as process:
        try:
            seen = process.submit(observe, text).result()
        except pda.InputError as error:
            return str(error)
    details = seen["details"]
    assert seen["share_scored"] > 0.5, seen
    if seen["personalised"]:
        assert seen["gap_between_users"] > 0, seen
    else:
        assert seen["gap_between_users"] < 1e-5, seen  # a user's bias, rounded
    assert details.get("factors", 4) == 4, seen
    assert details.get("epochs", 1) == details.get("max_epochs", 1) == 1, seen
    assert seen["changes_with"] == {
        "scoring again": False,
        "fitting again": False,
        "seed": seen["depends_on_seed"],
        "factors": "factors" in details,
        "epochs": "max_epochs" in details,
    }, seen
    return None
