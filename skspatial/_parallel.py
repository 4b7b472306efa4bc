"""The one route to joblib."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: results then ignore ``n_jobs``, and nested jobs don't contend."""
    return _controller().limit(limits=1, user_api="blas")


def parallel_map(
    function: Callable[[Any], Result], items: Iterable[Any], n_jobs: int | None
) -> list[Result]:
    """Return each ``function(item)``, in order.

    The compiled loops release the GIL, so threads are preferred: they start at once and share
    the data. ``joblib.parallel_config`` selects any other backend.
    """
    with one_blas_thread():
        return Parallel(n_jobs, prefer="threads")(delayed(_task)(function, item) for item in items)


def _task(function: Callable[[Any], Result], item: Any) -> Result:
    with one_blas_thread():
        return function(item)
