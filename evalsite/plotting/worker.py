"""Render charts in a subprocess, which imports seaborn while the main process loads the inputs.

The import takes as long as joining a large input. The worker uses `subprocess`, since `multiprocessing` would require
a `__main__` guard in the user's script.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from evalsite.errors import OutputError, Problem
from evalsite.plotting.charts import Chart
from evalsite.utils.process import configure_short_lived_process

# Optional imports of seaborn, pandas and matplotlib. The worker needs none of them: it reads no input file.
_BLOCKED_MODULES = ("scipy", "statsmodels", "ipywidgets", "pyarrow", "numexpr", "bottleneck", "mpl_toolkits.mplot3d")


class PlotWorker:
    """A context manager that starts the plotting subprocess on entry and kills it on exit."""

    def __enter__(self) -> Self:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "MPLBACKEND": "svg",
        }
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes and waits for the process
            pass

    def render_charts(self, charts: Sequence[Chart]) -> dict[str, str]:
        """Return the SVG markup of each of `charts`, by chart name. Raise `OutputError` if the subprocess fails.

        Call at most once: the subprocess exits after one request.
        """
        stdout, stderr = self._process.communicate(pickle.dumps(charts))
        if self._process.returncode:
            last_error_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"chart rendering failed in the plotting subprocess: {last_error_line or 'it was terminated'}"
            raise OutputError(Problem(cause, code="plotting_failed"))
        return dict(pickle.loads(stdout))


def _run_worker() -> None:
    """Read pickled charts from stdin, and write a pickled dict of their SVG markup to stdout."""
    configure_short_lived_process()
    # Importing a module whose entry in sys.modules is None raises ImportError.
    sys.modules.update(dict.fromkeys(_BLOCKED_MODULES))  # type: ignore[arg-type]
    from evalsite.plotting.svg import render_svg

    pickle.dump({chart.name: render_svg(chart) for chart in pickle.load(sys.stdin.buffer)}, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # there is nothing to clean up, and interpreter shutdown takes 0.1 seconds


if __name__ == "__main__":
    _run_worker()
