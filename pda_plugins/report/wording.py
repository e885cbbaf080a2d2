"""Phrases that the findings share."""

from collections.abc import Sequence

OVER_USERS = "95% interval over users alone:"
MOST_NAMED = 3


def listed(labels: Sequence[str], last: str = "and") -> str:
    shown = [*labels[:3], f"{len(labels) - 3} more"] if len(labels) > 4 else list(labels)
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
