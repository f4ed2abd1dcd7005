"""The entry point of the `evalsite` command."""

import os
import signal
import sys

from evalsite.cli.main import main
from evalsite.utils.process import configure_short_lived_process


def run() -> None:
    """Run the command in `sys.argv`, and exit the process with its status."""
    configure_short_lived_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # raises KeyboardInterrupt, so that cleanup runs
    # All output is already flushed, and interpreter shutdown would take 0.1 s.
    os._exit(main(sys.argv[1:]))


if __name__ == "__main__":
    run()
