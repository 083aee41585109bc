"""Self-contained HTML pages. Whatever users typed is escaped."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def png_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("vbhmm.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values) + "\n"
