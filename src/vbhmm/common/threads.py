"""Threads for a fit. The kernels release the interpreter's lock, so they run side by side.

Work is always cut into the same pieces and put together in the same order. So the number of
threads changes no result.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import Semaphore
from typing import TYPE_CHECKING, TypeVar

from vbhmm.common import checks
from vbhmm.common.signals import checkpoint

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

MOST_JOBS = 1024  # more is a typing error
_SECONDS_TO_A_CHECKPOINT = 0.1
Item = TypeVar("Item")
Answer = TypeVar("Answer")


def allowed_cores() -> int:
    """OMP_NUM_THREADS is how Snakemake, joblib and schedulers tell a job of its share."""
    from loky import cpu_count  # it knows the limits of containers too

    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(share) or 1) if share.isdecimal() else cpu_count()


class Threads:
    """No more than so many work at once, the one that made this included."""

    def __init__(self, number: int = 1) -> None:
        self.number, self._idle, self._has_ended = number, Semaphore(number - 1), False
        self._pool = ThreadPoolExecutor(2 * number)  # a waiting thread lends its core to another

    def _submit(self, work: Callable[[], Answer]) -> Future[Answer]:
        def then_rest() -> Answer:
            try:
                return work()
            finally:
                self._idle.release()

        return self._pool.submit(copy_context().run, then_rest)

    def if_idle(self, work: Callable[[], Answer]) -> Future[Answer] | None:
        """Start this work on a core that has nothing to do, if there is one."""
        return self._submit(work) if self._idle.acquire(blocking=False) else None

    def result_of(self, future: Future[Answer]) -> Answer:
        self._idle.release()
        while not wait([future], _SECONDS_TO_A_CHECKPOINT).done:
            checkpoint()
        self._idle.acquire()
        return future.result()

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        """Idle cores join in."""
        checkpoint()
        if self._has_ended:
            raise CancelledError
        if self.number == 1:
            return list(map(function, items))
        waiting, answers = list(enumerate(items))[::-1], {}

        def work_off() -> None:
            while True:
                try:
                    place, item = waiting.pop()
                except IndexError:
                    return
                answers[place] = function(item)

        helpers = [self.if_idle(work_off) for _ in range(min(self.number, len(waiting)) - 1)]
        work_off()
        for helper in filter(None, helpers):
            helper.result()
        return [answers[place] for place in range(len(answers))]

    def end(self) -> None:
        """Work that is still running stops at its next `map`."""
        self._has_ended = True
        self._pool.shutdown()


ONE_THREAD = Threads()


@cache
def _libraries() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def threads_for(n_jobs: int | None, is_large: bool, most: int = MOST_JOBS) -> Iterator[Threads]:
    """None and −1 mean the allowed cores. BLAS is held to one, as our matrices are small."""
    if n_jobs not in (None, -1):
        n_jobs = checks.whole_number("n_jobs", n_jobs, 1, MOST_JOBS)
    if not is_large:
        yield ONE_THREAD
        return
    threads = Threads(min(n_jobs if n_jobs and n_jobs > 0 else allowed_cores(), most))
    with _libraries().limit(limits=1, user_api="blas"):
        try:
            yield threads
        finally:
            threads.end()
