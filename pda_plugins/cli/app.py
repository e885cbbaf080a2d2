"""The command's entry point: its subcommands, its log, and how it reports a mistake."""

import atexit
import gc
import io
import logging
import os
import sys

import typer

from pda_plugins.cli import (
    audit,
    compare,
    demo,
    describe,
    export,
    fit,
    models,
    paper,
    recbole,
    recommend,
    rerank,
    run,
    update,
)
from pda_plugins.data.errors import InputError

app = typer.Typer(
    help="Measure popularity bias, remove its harm, and use popularity where it helps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    compare.compare,
    run.run,
    paper.paper,
    audit.audit,
    rerank.rerank,
    describe.describe,
    fit.fit,
    update.update,
    recommend.recommend,
    export.export,
    models.models,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    recbole.recbole
)


class _StandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar swaps it while it is showing."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno == logging.WARNING else ""
        print(prefix + self.format(record), file=sys.stderr)


def main() -> None:
    # Searching the libraries' long-lived objects for cycles took a fifth of a short command's time.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would redirect in its legacy code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("pda_plugins")
    logger.handlers, logger.propagate = [_StandardError()], False
    logger.setLevel(logging.DEBUG if os.environ.get("PDA_DEBUG") else logging.INFO)
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        logger.debug("The error arose here:", exc_info=True)
        cause = "There is not enough memory. " if isinstance(error, MemoryError) else ""
        print(f"Error: {cause}{error}", file=sys.stderr)
        sys.exit(2)
