"""Builds a static report from expected labels and predictions, in which every number links to its rows."""

from typing import TYPE_CHECKING, Any

from evalsite.errors import EvalsiteError, Problem

if TYPE_CHECKING:
    from evalsite.api.evaluate import evaluate
    from evalsite.api.result import Result

__all__ = ["EvalsiteError", "Problem", "Result", "evaluate"]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command does not wait for pandas and pydantic.
    if name in ("Result", "evaluate"):
        from evalsite.api import evaluate

        return getattr(evaluate, name)
    raise AttributeError(f"module 'evalsite' has no attribute {name!r}")
