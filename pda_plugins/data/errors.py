"""The one exception that stands for a user's mistake, and the checks that raise it."""

import difflib
import importlib.util
import math
from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral, Real


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause and, where there is one, the remedy."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `known`, suggesting the nearest."""
    by_lowercase = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lowercase[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(by_lowercase.values())}.")


def check_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    unknown = [name for name in names if name not in known]
    if unknown:
        raise unknown_name(kind, unknown[0], known)


def examples(values: Iterable[object]) -> str:
    """The first few values, for a message."""
    first = [repr(str(value)) for value in islice(values, 4)]
    return ", ".join([*first[:3], "..."] if len(first) > 3 else first)


def install_command(extra: str) -> str:
    """What installs one of our extras, from a clone."""
    return f'pip install ".[{extra}]"'


def require(package: str, needed_by: str) -> None:
    """Refuse unless this package, which the extra of the same name installs, is there."""
    if importlib.util.find_spec(package) is None:
        raise InputError(
            f"{needed_by} needs {package}, which is not installed. In your clone of pda-plugins, "
            f"run: {install_command(package)}"
        )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise unknown_name(f"value of {name}:", value, choices)


def check_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {value:,}, and the limit is {most:,}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{name} must be at least 0 and below 1, not {value!r}.")
