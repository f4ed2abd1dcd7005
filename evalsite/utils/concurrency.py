"""A thread pool for tasks that release the GIL in Arrow or NumPy."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from evalsite.errors import map_collecting_errors

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")

_THREAD_COUNT = 2  # each additional thread would hold another file in memory


def map_in_threads(function: Callable[[_Input], _Result], inputs: Iterable[_Input]) -> list[_Result]:
    """Return `function(value)` for each of `inputs`, in order, computed in a thread pool.

    Each call runs in a copy of the caller's `contextvars` context, which determines how messages format options.
    Raise one `EvalsiteError` with the problems of all calls, if any.
    """
    pool = ThreadPoolExecutor(_THREAD_COUNT)
    try:
        # One copy for each task, because two threads cannot enter the same context.
        futures = [pool.submit(copy_context().run, function, value) for value in inputs]
        return map_collecting_errors(Future.result, futures)
    finally:
        pool.shutdown(cancel_futures=True)
