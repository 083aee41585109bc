"""A signal stops a fit and keeps the earlier one, wherever it strikes."""

import ctypes
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path

import numba.core.event
import numpy as np
import pytest
from released_program import STORED

from vbhmm import VBHMM, load
from vbhmm.cli import main
from vbhmm.common import files
from vbhmm.common.signals import Signals, checkpoint
from vbhmm.common.threads import Threads
from vbhmm.inference import compiled
from vbhmm.inference.jit import jit
from vbhmm.summary import console, folder, page, results

pytestmark = pytest.mark.usefixtures("usual_handlers")
STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
EARLIER = STORED / "fitted-0.1"


@pytest.fixture
def usual_handlers():
    """Tests that run in the background, or under nohup, inherit signals that are ignored."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    assert {number: signal.signal(number, before[number]) for number in usual} == usual


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """The arguments of a fit into the folder `out`, which holds an earlier one."""
    monkeypatch.chdir(tmp_path)
    Path("runs.txt").write_text("aaaaaabbbbbb\n" * 5)
    shutil.copytree(EARLIER, "out")
    monkeypatch.setattr(page, "figures", lambda _: [])  # they take most of the time
    monkeypatch.setattr(page, "render_summary", lambda *_: "")
    return ["fit", "runs.txt", "--out", "out", "--states", "2", "--no-checks"]


def has_earlier_fit():
    def held(path):
        return {each.name: each.read_bytes() for each in path.iterdir() if each.is_file()}

    return held(Path("out")) == held(EARLIER) and not list(Path("out").rglob(".*"))


def in_a_finaliser(number):
    class Doomed:
        def __del__(self):
            signal.raise_signal(number)

    Doomed()


def in_a_callback(number):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(number))()


def swallowed(number):
    with suppress(BaseException):
        signal.raise_signal(number)


def made_an_error(number):
    swallowed(number)
    raise RuntimeError("no compiled object yet")


LOSSES = in_a_finaliser, in_a_callback, swallowed


def before(monkeypatch, owner, name, action):
    """Do this once, at the first call of that function."""
    real, waiting = getattr(owner, name), [action]

    def call(*arguments, **named):
        if waiting:
            waiting.pop()()
        return real(*arguments, **named)

    monkeypatch.setattr(owner, name, call)


@pytest.mark.slow
@pytest.mark.parametrize("number", STOPS)
@pytest.mark.parametrize("strike", [*LOSSES, made_an_error])
@pytest.mark.parametrize(
    "place",
    [(console.Progress, "__call__"), (results, "decoding"), (page, "render_summary")],
    ids=["searching", "decoding", "drawing"],
)
def test_an_interrupt_that_is_lost_or_changed_still_stops(
    fit, monkeypatch, capsys, place, strike, number
):
    before(monkeypatch, *place, lambda: strike(number))
    assert main(fit) == 128 + number and has_earlier_fit()
    assert "Traceback" not in capsys.readouterr().err
    if place[1] != "__call__":  # it went no further
        assert load("out/unfinished").converged_
        assert not Path("out/unfinished/summary.html").exists()


@pytest.mark.parametrize("number", STOPS)
def test_a_signal_just_before_the_exchange_keeps_the_earlier_fit(fit, monkeypatch, number):
    before(monkeypatch, folder.Folder, "finish", lambda: signal.raise_signal(number))
    assert main(fit) == 128 + number and has_earlier_fit()


def test_a_signal_during_the_exchange_finds_the_fit_finished(fit, monkeypatch):
    before(monkeypatch, folder, "move", lambda: signal.raise_signal(signal.SIGTERM))
    assert main(fit) == 0 and not has_earlier_fit()
    assert [each for each in Path("out").iterdir() if each.is_dir()] == []


def test_a_second_ctrl_c_counts_though_the_first_was_answered(fit, monkeypatch):
    before(monkeypatch, console.Progress, "__call__", lambda: signal.raise_signal(signal.SIGINT))
    before(monkeypatch, results, "decoding", lambda: swallowed(signal.SIGINT))
    assert main(fit) == 130 and has_earlier_fit()
    assert os.listdir("out/unfinished") == ["model.json"]


def test_a_table_is_not_replaced_after_a_lost_interrupt(fit, monkeypatch):
    before(monkeypatch, files, "_write", lambda: swallowed(signal.SIGTERM))
    assert main(["sample", "out", "--length", "5", "--out", "out/paths.csv"]) == 143
    assert has_earlier_fit()


@pytest.mark.parametrize("strike", LOSSES)
def test_the_library_loses_no_ctrl_c_and_keeps_its_best_fit(strike):
    model, waiting = VBHMM(), [signal.SIGINT]
    with pytest.raises(KeyboardInterrupt):
        model.fit([list("aaaaaabbbbbb")] * 5, progress=lambda *_: waiting and strike(waiting.pop()))
    assert not model.converged_


def test_the_library_leaves_a_programs_own_handler_in_charge():
    heard = []
    usual = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    model = VBHMM(2).fit("aaabbb", progress=lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, usual)
    assert heard and model.converged_


def test_a_second_signal_does_not_break_into_the_cleaning_up():
    steps = []
    with pytest.raises(KeyboardInterrupt), Signals().caught():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            checkpoint()
            steps.append("cleaned")
    assert steps == ["cleaned"]


def test_a_block_is_not_stopped_while_it_is_entered_or_left():
    @contextmanager
    def block():
        signal.raise_signal(signal.SIGTERM)
        yield
        signal.raise_signal(signal.SIGTERM)
        steps.append("left")

    steps = []
    with pytest.raises(KeyboardInterrupt), Signals().caught(), block():
        steps.append("entered")
    assert steps == ["entered", "left"]


def test_an_import_is_finished_before_the_stop(tmp_path, monkeypatch):
    (tmp_path / "struck.py").write_text("import signal\nsignal.raise_signal(15)\nis_whole = True")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KeyboardInterrupt), Signals().caught():
        import_module("struck")
    assert sys.modules.pop("struck").is_whole


def test_a_compilation_stops_between_two_functions_and_can_be_taken_up_again(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    inner = jit(lambda x: x + 1)

    @jit
    def outer(x):
        return 2 * inner(x)

    class Strike(numba.core.event.Listener):
        def on_start(self, event):
            signal.raise_signal(signal.SIGTERM)

        on_end = on_start

    with (
        pytest.raises(KeyboardInterrupt),
        Signals().caught(),
        numba.core.event.install_listener("numba:llvm_lock", Strike()),
    ):
        outer(1)
    assert not outer.signatures and outer(1) == 4


def test_no_kernel_hands_python_an_array():
    """A Ctrl-C during such a kernel would come out as a SystemError."""
    from vbhmm.inference.compiled_batch import expected_counts

    values = np.arange(80) // 10 % 2 + np.linspace(0, 0.1, 80)
    VBHMM(2, effort=0).fit(values).state_probabilities(values)
    for kernel in (compiled.rescaled, expected_counts):
        assert {each.return_type for each in kernel.nopython_signatures} == {numba.none}


def test_a_wait_for_another_thread_can_be_stopped():
    threads, released = Threads(2), threading.Event()
    with pytest.raises(KeyboardInterrupt), Signals().caught():
        future = threads.if_idle(lambda: released.wait(60))
        swallowed(signal.SIGTERM)
        threads.result_of(future)
    assert not future.done()
    released.set()
    threads.end()


def test_a_terminal_that_hangs_up_does_not_change_the_exit_code(fit, monkeypatch):
    far, near = pty.openpty()

    def hang_up():
        os.close(far)
        signal.raise_signal(signal.SIGHUP)

    before(monkeypatch, results, "decoding", hang_up)
    with open(near, "w") as terminal, redirect_stdout(terminal), redirect_stderr(terminal):
        assert main(fit) == 129 and has_earlier_fit()


# The real command, which sends itself a signal from a finaliser when a module is first imported.
STRUCK = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, number = sys.argv.pop(1), int(sys.argv.pop(1))
class Doomed:
    def __del__(self):
        signal.raise_signal(number)
sys.addaudithook(lambda event, what: event == "import" and what[0] == module and Doomed())
from vbhmm.cli import main
sys.exit(main())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "number", "code"),
    [
        ("vbhmm.estimator", signal.SIGINT, -signal.SIGINT),  # which a shell reports as 130
        ("vbhmm.cli.fitting", signal.SIGINT, 130),
        ("vbhmm.summary.fit_file", signal.SIGHUP, 129),
    ],
)
def test_a_signal_while_the_command_loads(fit, module, number, code):
    done = subprocess.run([sys.executable, "-c", STRUCK, module, str(int(number)), *fit])
    assert done.returncode == code and has_earlier_fit() and not Path("out/unfinished").exists()
