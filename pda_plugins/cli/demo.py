"""`pda demo`."""

import logging

from pda_plugins.cli import flags
from pda_plugins.cli.compare import DEFAULT_MODELS
from pda_plugins.cli.run import show


def demo(out: flags.Folder = None, seed: flags.Seed = 0, json: flags.Json = False) -> None:
    """Run a full comparison on generated data, with no network."""
    from pda_plugins import generate_log, plugins, run_study

    models = list(DEFAULT_MODELS)
    for prefix, framework in sorted(plugins.registered("framework").items()):
        if framework.installed:
            models += [f"{prefix}:{name}" for name in framework.demo_models]
        else:
            message = "To see %s's models here too, run: %s"
            logging.getLogger(__name__).info(message, prefix, framework.install_command)
    name = "Generated data (made-up tastes and drifting popularity, not real users)"
    data = {"log": generate_log(seed=seed), "name": name, "split": {"min_count": 5}}
    study = {"name": "Demo", "data": data, "models": models, "seeds": seed, "baseline": "BPRMF"}
    show(run_study(study, out, workers=1), json)
