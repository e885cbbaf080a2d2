"""`pda demo`."""

import logging

from pda_plugins.cli import flags
from pda_plugins.cli.compare import DEFAULT_MODELS, run_and_show


def demo(out: flags.Folder = None, seed: flags.Seed = 0, json: flags.Json = False) -> None:
    """Run a full comparison on generated data, with no network."""
    from pda_plugins import generate_log, plugins, stage_split
    from pda_plugins.study.contest import Contest

    models = list(DEFAULT_MODELS)
    for prefix, framework in sorted(plugins.registered("framework").items()):
        if framework.installed:
            models += [f"{prefix}:{name}" for name in framework.demo_models]
        else:
            message = "To see %s's models here too, run: %s"
            logging.getLogger(__name__).info(message, prefix, framework.install_command)
    split = stage_split(generate_log(seed=seed), min_count=5, seed=seed)
    dataset = "Generated data (made-up tastes and drifting popularity, not real users)"
    run_and_show(Contest(models, seed=seed), [split], dataset, out, json)
