"""`pda recbole`: RecBole's own run, from the flags that its `run_recbole.py` takes."""

import logging
import sys
import warnings
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from recbole.quick_start import run_recbole

from pda_plugins import InputError
from pda_plugins.report.machine import print_json

_SHORT_FLAGS = {"-m": "--model", "-d": "--dataset"}


def main(arguments: list[str]) -> None:
    flags = _parse(arguments)
    files = flags.pop("config_files", "").split()
    try:
        in_files = {key for file in files for key in yaml.full_load(Path(file).read_bytes()) or ()}
    except yaml.YAMLError as error:
        raise InputError(f"A config file is not YAML: {error}") from error
    if "model" not in {*flags, *in_files}:
        raise InputError("Name a model, with --model=PDA or with model: in a --config_files file.")
    if "dataset" not in in_files:
        flags.setdefault("dataset", "ml-100k")

    # RecBole reads its flags from here, and keeps the log file.
    sys.argv[1:] = [f"--{name}={value}" for name, value in flags.items()]
    ours = logging.getLogger("pda_plugins")
    ours.handlers, ours.propagate = [], True
    warnings.filterwarnings("ignore", category=FutureWarning, module="recbole")
    try:
        result = run_recbole(config_file_list=files)
    except (ValueError, NotImplementedError) as error:  # how RecBole refuses a setting
        raise InputError(str(error)) from error
    print_json({key: result[key] for key in ("best_valid_result", "test_result")})


def _parse(arguments: list[str]) -> dict[str, str]:
    """Take `--name value` as well as `--name=value`; RecBole itself would skip the former."""
    flags, words = {}, iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        name = _SHORT_FLAGS.get(name, name)
        value = value if has_value else next(words, "--")
        if not name.startswith("--") or value.startswith("--"):
            raise InputError(f"Cannot read {word!r}. RecBole's flags have the form --name=value.")
        flags[name[2:]] = value
    return flags
