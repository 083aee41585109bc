"""Run many fits of the same patterns side by side, so that their steps share one batch.

A step on a few hundred patterns costs mostly Python overhead, whatever the size of the batch.
Each fit runs as an ordinary function in a thread that serves as a coroutine: only one runs at a
time, and it pauses at each `@batched` call. When all have paused, like calls are made as one.
The order is fixed, so the results are reproducible.
"""

import threading
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_TASKS = 48


class _Task(threading.Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.work, self.value, self.error = work, None, cast(BaseException | None, None)
        self.request: tuple[Callable[..., Any], Any, tuple[Any, ...]] | None = None
        self._may_run, self._has_paused = threading.Lock(), threading.Lock()
        self._may_run.acquire()
        self._has_paused.acquire()
        self.start()

    def run(self) -> None:
        self._may_run.acquire()
        try:
            self.value = self.work()
        except BaseException as error:
            self.error = error
        self.request = None
        self._has_paused.release()

    def ask(self, function: Callable[..., Any], objective: Any, arguments: tuple[Any, ...]) -> Any:
        self.request = function, objective, arguments
        self._has_paused.release()
        self._may_run.acquire()
        return self.value

    def resume(self, answer: Any = None) -> None:
        self.value = answer
        self._may_run.release()
        self._has_paused.acquire()
        if self.error:
            raise self.error


def batched(function: Function) -> Function:
    """Mark `function(objective, ...)`, whose other arguments and results have a row per member."""

    @wraps(function)
    def call(objective: Any, *arguments: Any) -> Any:
        task = threading.current_thread()
        if isinstance(task, _Task):
            return task.ask(function, objective, arguments)
        return function(objective, *arguments)

    return cast(Function, call)


def in_lockstep(work: Sequence[Callable[[], Result]]) -> list[Result]:
    """The results of these functions, which all fit the same distinct sequences in one order."""
    results: list[Any] = []
    for first in range(0, len(work), _MOST_TASKS):
        tasks = [_Task(each) for each in work[first : first + _MOST_TASKS]]
        for task in tasks:
            task.resume()
        while waiting := [(task, task.request) for task in tasks if task.request]:
            # Small models go first, so that fits that have fallen behind catch up.
            keys = [
                (asker.n_states, function.__name__, asker.prior_key)
                for _, (function, asker, _) in waiting
            ]
            lowest = min(keys)
            chosen, requests = zip(
                *(each for each, key in zip(waiting, keys, strict=True) if key == lowest),
                strict=True,
            )
            functions, objectives, arguments = zip(*requests, strict=True)
            sizes = [len(each[-1]) for each in arguments]
            answer = functions[0](objectives[0].pooled(objectives, sizes), *_joined(arguments))
            for task, end, size in zip(chosen, np.cumsum(sizes), sizes, strict=True):
                task.resume(_rows(answer, slice(end - size, end)))
        results += [task.value for task in tasks]
    return results


def _rebuilt(like: tuple[Any, ...], parts: Any) -> tuple[Any, ...]:
    return getattr(like, "_make", tuple)(parts)


def _joined(values: Sequence[Any]) -> Any:
    if isinstance(values[0], tuple):
        return _rebuilt(values[0], map(_joined, zip(*values, strict=True)))
    return np.concatenate(values)


def _rows(value: Any, rows: slice) -> Any:
    return (
        _rebuilt(value, (_rows(part, rows) for part in value))
        if isinstance(value, tuple)
        else value[rows]
    )
