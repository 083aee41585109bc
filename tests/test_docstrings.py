"""The examples in the docstrings run, and give what they show."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import vbhmm
from vbhmm import plots, theory

SOURCE = Path(vbhmm.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(name))
    assert outcome.attempted and not outcome.failed


def public():
    """The functions and classes, and those of their methods that the manual shows."""
    manual = "".join(page.read_text() for page in (Path(__file__).parents[1] / "docs").glob("*.md"))
    for module in (vbhmm, plots, theory):
        for name in module.__all__:
            yield name, (value := getattr(module, name))
            for own, method in inspect.getmembers(value, inspect.isroutine):
                if inspect.isclass(value) and re.search(rf"`[\w.]*\b{own}[(`]", manual):
                    yield f"{name}.{own}", method


@pytest.mark.parametrize(("name", "value"), list(public()), ids=[name for name, _ in public()])
def test_a_public_name_explains_each_argument_and_has_an_example(name, value):
    text = inspect.getdoc(value)
    explained = re.findall(r"^([\w*, ]+)(?: : .*)?\n    \S", text, re.MULTILINE)
    arguments = set(inspect.signature(value).parameters) - {"self"}
    assert arguments <= set(re.findall(r"\w+", " ".join(explained)))
    returns = inspect.isroutine(value) and value.__annotations__["return"] is not None
    assert ">>> " in text and ("Returns\n---" in text) == returns
