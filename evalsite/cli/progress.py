"""A one-line progress display for terminals, driven by the records of the `evalsite` logger."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evalsite.utils.formatting import escape_control_characters


class _ProgressHandler(logging.Handler):
    """Calls `update_progress` with each record's message and its optional attributes `done` and `total`.

    A warning is printed instead, as `logging` does when there is no handler.
    """

    def __init__(self, update_progress: Callable[[str, int, int | None], None]) -> None:
        super().__init__()
        self._update_progress = update_progress

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(record.getMessage(), file=sys.stderr)
            return
        description = escape_control_characters(record.getMessage())
        self._update_progress(description, getattr(record, "done", 0), getattr(record, "total", None))


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the current step on stderr while the block runs, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        display.add_task("Starting", total=None)

        def update_progress(description: str, completed: int, total: int | None) -> None:
            if display.tasks[0].description != description:
                display.remove_task(display.task_ids[0])
                display.add_task(description, total=total)
            display.update(display.task_ids[0], completed=completed)

        logger, handler = logging.getLogger("evalsite"), _ProgressHandler(update_progress)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
