"""`pda recbole`: RecBole's own run, from the flags that its `run_recbole.py` takes."""

import logging
import sys
import warnings
from collections import ChainMap
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from recbole.quick_start import run_recbole
from recbole.utils import get_model

from pda_plugins.adapter import InputError, print_json
from pda_recbole.offers import offered

_SHORT_FLAGS = {"-m": "--model", "-d": "--dataset"}


def main(arguments: list[str]) -> None:
    flags = _parse(arguments)
    files = flags.pop("config_files", "").split()
    try:
        contents = [yaml.full_load(Path(file).read_bytes()) or {} for file in files]
    except yaml.YAMLError as error:
        raise InputError(f"A config file is not YAML: {error}") from error
    if not all(isinstance(content, dict) for content in contents):
        raise InputError("A config file must hold lines of the form key: value.")
    settings = ChainMap(flags, *reversed(contents))
    if "model" not in settings:
        raise InputError("Name a model, with --model=PDA or with model: in a --config_files file.")
    _check_model(settings["model"])
    settings.setdefault("dataset", "ml-100k")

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


def _check_model(name: str) -> None:
    try:
        get_model(name)
    except (ImportError, AttributeError, ValueError) as error:
        # RecBole's search for an unknown name ends in a folder that imports lightgbm.
        raise InputError(
            f"Unknown RecBole model {name!r}, or one that needs another package ({error}). "
            f"Ours are {', '.join(offered())}."
        ) from error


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
