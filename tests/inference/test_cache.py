"""A cache that is broken, stale or another machine's is never fatal, and never runs."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.codegen import JITCPUCodegen

import vbhmm
from vbhmm.inference import jit


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return lambda: sorted(each for each in tmp_path.glob("cache/*/*"))


def double(x):
    return 2 * x


def is_loaded(value=3):
    """Whether a new process would take the code from the cache. Either way its answer is right."""
    kernel = jit.jit(double)
    assert kernel(value) == 2 * value
    return bool(kernel.stats.cache_hits)


def flipped(content):
    return content[:500] + bytes([content[500] ^ 1]) + content[501:]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda whole: whole[:-100], flipped])
def test_a_damaged_file_is_compiled_anew_and_mended(cache, damage):
    assert not is_loaded()
    (file,) = cache()
    file.write_bytes(damage(file.read_bytes()))
    assert not is_loaded() and is_loaded()


def test_a_file_under_the_name_of_another_is_not_run(cache):
    assert not is_loaded(3) and not is_loaded(0.25)
    one, other = cache()
    shutil.copy(one, other)
    assert sorted([is_loaded(3), is_loaded(0.25)]) == [False, True]


def test_a_folder_in_the_place_of_a_file_is_not_fatal(cache):
    assert not is_loaded()
    (file,) = cache()
    file.unlink()
    file.mkdir()
    assert not is_loaded()


def test_a_full_disk_is_not_fatal_and_leaves_no_draft(cache):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        was_loaded = is_loaded()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not was_loaded and cache() == []


@pytest.mark.parametrize(
    "other",
    [(JITCPUCodegen, "magic_tuple", lambda _: ("x86_64", "other", "")), (jit, "_TOOLS", "other")],
    ids=["processor", "numba"],
)
def test_two_kinds_of_machine_share_no_file(cache, monkeypatch, other):
    assert not is_loaded()
    ours = {file: file.read_bytes() for file in cache()}
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(*other)
        assert not is_loaded() and is_loaded()
    assert {file: file.read_bytes() for file in ours} == ours and is_loaded()


def test_a_process_that_outlives_an_upgrade_stores_nothing_for_the_new_code(cache, monkeypatch):
    monkeypatch.setattr(jit, "source_digest", lambda: "new")
    assert not is_loaded()
    monkeypatch.setattr(jit, "SOURCE_AT_IMPORT", "new")
    assert not is_loaded() and len(cache()) == 1


KERNEL = """
from vbhmm.inference.jit import jit
from vbhmm.inference.levels import MARGIN
@jit
def margin():
    return MARGIN
print(margin(), len(margin.stats.cache_hits))
"""


@pytest.mark.slow
def test_an_edit_of_another_module_of_the_kernel_takes_effect(tmp_path):
    def printed():
        places = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "kernel.py"]
        return subprocess.check_output(command, env=os.environ | places, text=True).split()

    shutil.copytree(Path(vbhmm.__file__).parent, tmp_path / "vbhmm")
    (tmp_path / "kernel.py").write_text(KERNEL)
    assert [printed(), printed()] == [["60.0", "0"], ["60.0", "1"]]
    with open(tmp_path / "vbhmm/inference/levels.py", "a") as file:
        file.write("MARGIN = 61.0\n")
    assert printed() == ["61.0", "0"]


def test_a_compilation_is_announced_once_and_a_stored_kernel_never(caplog):
    caplog.set_level("INFO", "vbhmm")
    jit._announce.cache_clear()
    assert not is_loaded(3) and not is_loaded(0.25)
    assert len(caplog.messages) == 1 and caplog.messages[0].startswith("compiling")
    jit._announce.cache_clear()
    assert is_loaded(3) and len(caplog.messages) == 1


ORDINARY_FIT = """
import numpy as np
from vbhmm import VBHMM
from vbhmm.inference import compiled
values = np.random.default_rng(0).normal(np.arange(200) // 20 % 2 * 3.0)
VBHMM().fit(values).state_probabilities(values)
print(len(compiled.rescaled.signatures), len(compiled.in_logarithms.signatures))
"""


@pytest.mark.slow
def test_an_ordinary_fit_needs_one_form_of_the_recursion():
    assert subprocess.check_output([sys.executable, "-c", ORDINARY_FIT]).split() == [b"1", b"0"]
