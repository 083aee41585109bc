"""Self-contained HTML pages. Whatever users typed is escaped."""

import base64
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def png_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def render(package: str, template: str, **values: Any) -> str:
    """The template lies in the folder of that package, and may extend our page.html."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each, ".") for each in (package, "vbhmm.display")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values) + "\n"
