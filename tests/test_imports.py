"""No files import each other in a circle, be it inside a function or through a package."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import vbhmm


def imports(package):
    names = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    files = {name.removesuffix(".__init__"): path for name, path in names.items()}
    graph = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name] |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{each.name}" for each in node.names)
                graph[name] |= {each if each in files else node.module for each in inner}
    return graph


def test_the_files_of_the_package_have_an_order():
    order = list(TopologicalSorter(imports(Path(vbhmm.__file__).parent)).static_order())
    assert order.index("vbhmm.dynamics.rows") < order.index("vbhmm.posterior.model")


def test_a_circle_through_a_package_is_found(tmp_path):
    (package := tmp_path / "ring").mkdir()
    (package / "__init__.py").write_text("from ring import part")
    (package / "part.py").write_text("def late():\n    from ring import name")
    with pytest.raises(CycleError):
        TopologicalSorter(imports(package)).prepare()
