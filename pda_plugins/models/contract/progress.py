"""The progress bar of a fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def epoch_bar(name: str, epochs: int, enabled: bool) -> Iterator[Callable[[str], None]]:
    """Give a function to call with a note after each epoch. Pipes and files get no bar."""
    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (enabled and (console.is_terminal or console.is_jupyter)),
    ) as progress:
        task = progress.add_task(name, total=epochs, note="")
        yield lambda note: progress.update(task, advance=1, note=note)
