"""Printing measured figures beside their targets."""

import sys

from pda_plugins.report.terminal import print_table


class Targets:
    def __init__(self) -> None:
        self._rows: list[tuple[str, str, str, bool]] = []

    def at_least(self, what: str, value: float, target: float) -> None:
        self._rows.append((what, f"{value:.3g}", f">= {target:g}", value >= target))

    def at_most(self, what: str, value: float, target: float) -> None:
        self._rows.append((what, f"{value:.3g}", f"<= {target:g}", value <= target))

    def finish(self) -> None:
        """Print the table, and exit with status 1 if a target is missed."""
        rows = [(*row[:3], "met" if row[3] else "MISSED") for row in self._rows]
        if rows:
            print_table(("Target", "measured", "wanted", ""), rows)
        sys.exit(0 if all(row[3] for row in self._rows) else 1)
