import tempfile

import nbformat
import pytest

from vbhmm.replication.report.notebooks import as_page, executed


def page_of(code, folder):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbformat.write(notebook, folder / "one.ipynb")
    return as_page(executed(folder / "one.ipynb", folder), "One")


def test_a_notebook_runs_under_a_tmpdir_too_long_for_a_socket(tmp_path, monkeypatch):
    long = tmp_path / ("a b " * 50 + "c")
    long.mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert "1234321" in page_of("print(1111**2)", tmp_path)
    assert not list(long.iterdir())


@pytest.mark.slow
def test_the_kernel_opens_no_tcp_port(tmp_path):
    code = "import psutil; print('ports:', psutil.Process().net_connections('tcp'))"
    assert "ports: []" in page_of(code, tmp_path)
