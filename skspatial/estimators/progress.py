"""Progress of a fit, through scikit-learn's callbacks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.callback import ProgressBar, with_callbacks

#: A fit reports this many equal subtasks.
_TICKS = 50


def report_progress(estimator: Any, work: Callable[[Callable[[float], None]], None]) -> None:
    """Run ``work(progress)``, telling the callbacks, and under ``verbose`` a progress bar."""

    @with_callbacks
    def run(estimator: Any) -> None:
        context = estimator._init_callback_context(max_subtasks=_TICKS)
        context.call_on_fit_task_begin(estimator=estimator)
        ticks = 0

        def progress(share: float) -> None:
            nonlocal ticks
            while ticks < int(share * _TICKS):
                tick = context.subcontext(task_name="sampling")
                tick.call_on_fit_task_begin(estimator=estimator)
                tick.call_on_fit_task_end(estimator=estimator)
                ticks += 1

        work(progress)
        progress(1.0)
        context.call_on_fit_task_end(estimator=estimator)

    with _progress_bar(estimator):
        run(estimator)


@contextmanager
def _progress_bar(estimator: Any) -> Iterator[None]:
    callbacks = getattr(estimator, "_skl_callbacks", [])
    if not estimator.verbose or any(isinstance(callback, ProgressBar) for callback in callbacks):
        yield
        return
    estimator.set_callbacks(*callbacks, ProgressBar())
    try:
        yield
    finally:
        estimator.set_callbacks(*callbacks)
