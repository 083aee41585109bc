"""Run a notebook and render it to one HTML page that needs no network, formulas included."""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from vbhmm.display.html import render
from vbhmm.display.maths import as_mathml
from vbhmm.replication.report import kernel


class _MathMLRenderer(IPythonRenderer):
    """Browsers draw MathML themselves; the usual renderer leaves LaTeX for a script to fetch."""

    def block_math(self, body: str) -> str:
        return as_mathml(body, "block")

    def inline_math(self, body: str) -> str:
        return as_mathml(body, "inline")


def _markdown_to_html(source: str, **_: Any) -> str:
    return MarkdownWithMath(renderer=_MathMLRenderer(escape=False)).render(source)


def executed(path: Path, run_folder: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    environment = os.environ | {"VBHMM_RUN": str(run_folder.resolve())}
    # A socket's path holds only about 100 bytes, so it is given relative to its folder.
    with tempfile.TemporaryDirectory() as private, chdir(private):
        manager = AsyncKernelManager(
            # With no kernel folders, no installed kernel's settings apply.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",  # opens no port on a shared machine
            ip="kernel",
        )
        assert manager.kernel_spec is not None
        manager.kernel_spec.argv = [
            sys.executable,
            "-m",
            kernel.__name__,
            "-f",
            "{connection_file}",
        ]
        client = NotebookClient(notebook, km=manager, record_timing=False, coalesce_streams=True)
        client.execute(env=environment, cleanup_kc=True)
    return notebook


def as_page(notebook: nbformat.NotebookNode, title: str) -> str:
    exporter = HTMLExporter(template_name="basic", filters={"markdown2html": _markdown_to_html})
    body, _ = exporter.from_notebook_node(notebook)
    return render(
        "vbhmm.replication.report",
        "notebook.html",
        title=title,
        body=body,
        highlighting=HtmlFormatter().get_style_defs(".highlight"),
    )
