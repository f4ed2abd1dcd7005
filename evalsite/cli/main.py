"""Runs one command, and converts every failure to a message and an exit status."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from evalsite.cli.arguments import parse_arguments
from evalsite.cli.output import CommandOutput, write_stdout
from evalsite.cli.progress import show_progress
from evalsite.errors import EvalsiteError, OutputError, Problem
from evalsite.plotting.worker import PlotWorker
from evalsite.quarto.hook_step import is_post_render_step
from evalsite.utils.formatting import escape_control_characters

_INTERRUPTED_EXIT_STATUS = 130  # 128 + SIGINT


def main(argv: Sequence[str]) -> int:
    """Run the command in `argv`, and return its exit status.

    Status 1 means that a check, audit or replay did not pass. An uncaught exception would also exit with 1, so
    failures are caught here.
    """
    try:
        output = _run_command(parse_arguments(argv))
        write_stdout(output.text)
        return 0 if output.has_passed else 1
    except EvalsiteError as error:
        message, status = str(error), error.exit_status
    except (OSError, RuntimeError) as error:  # pathlib raises RuntimeError for a symlink loop
        message, status = str(_build_os_problem(error)), OutputError.exit_status
    except MemoryError:
        message = "Out of memory for these inputs. Evaluate fewer items, or show fewer columns."
        status = OutputError.exit_status
    except KeyboardInterrupt:
        message, status = "Stopped.", _INTERRUPTED_EXIT_STATUS
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)
    return status


def _run_command(arguments: Namespace) -> CommandOutput:
    if arguments.command == "pre-render" and is_post_render_step():
        arguments.command = "post-render"
    with ExitStack() as stack:
        # The plot worker starts before this process imports its libraries, because it has more to import.
        if arguments.command in ("build", "render", "pre-render"):
            arguments.plot_worker = stack.enter_context(PlotWorker())
        stack.enter_context(show_progress())
        # These two commands do not need `cli.commands`, which takes half a second to import.
        if arguments.command == "post-render":
            from evalsite.quarto.hooks import run_post_render_hook

            return CommandOutput(escape_control_characters(run_post_render_hook()))
        if arguments.command == "import":
            from evalsite.cli.importing import run_import

            return run_import(arguments)
        from evalsite.cli.commands import COMMANDS

        return COMMANDS[arguments.command](arguments)


def _build_os_problem(error: OSError | RuntimeError) -> Problem:
    if isinstance(error, OSError) and error.filename:
        return Problem(f"cannot be accessed: {error.strerror}", file=str(error.filename), code="os_error")
    return Problem(str(error), code="os_error")
