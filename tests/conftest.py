import os
import subprocess
import sys

import pytest
from hypothesis import settings

import pda_plugins as pda
from benchmarks.logs import DATA
from pda_plugins import plugins

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """The frameworks write into the working folder, and RecBole reads the command line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["test"])


@pytest.fixture(scope="session")
def public_data():
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"The public logs are not in {DATA}. Set PDA_DATA to their folder.")
    return DATA


@pytest.fixture(scope="session")
def log():
    frame = pda.generate_log(n_users=400, n_items=300, n_rows=10_000).to_frame()
    return pda.read_interactions(frame.assign(rating=frame.index % 5 + 1))


@pytest.fixture(scope="session")
def split(log):
    return pda.stage_split(log, min_count=3)


@pytest.fixture
def register():
    """Register a plugin with these models, until the test ends."""
    registered = []

    def add(models):
        class Plugin:
            @pda.hookimpl
            def pda_models(self):
                return models

        registered.append(Plugin())
        plugins.manager().register(registered[-1])

    yield add
    for plugin in registered:
        plugins.manager().unregister(plugin)


@pytest.fixture
def python():
    """Run code in a new process, and give its output, or with `fails` its error output."""

    def run(code, fails=False, **environment):
        command, env = [sys.executable, "-c", code], os.environ | environment
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert (done.returncode != 0) == fails, done.stderr[-3000:]
        return done.stderr if fails else done.stdout.strip()

    return run


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `pda`, check its exit status, and give what it printed."""
    import logging

    from pda_plugins.cli.app import main

    logger = logging.getLogger("pda_plugins")
    for attribute in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, attribute, getattr(logger, attribute))

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["pda", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run
