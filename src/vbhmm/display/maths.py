"""LaTeX formulas for pages that fetch no script and no font."""

import io
import re
from html import escape

from latex2mathml.converter import convert
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image

from vbhmm.display.html import png_url

_POINTS, _DPI = 12, 288


def as_mathml(latex: str, display: str) -> str:
    """Without a maths font a browser drops the bar that tells F̄ from F, so CSS draws it."""
    barred = re.sub(
        r"<mover>(?:<mrow>)?<mi>([^<]+)</mi>(?:</mrow>)?<mo[^>]*>(?:¯|&#x000AF;)</mo></mover>",
        r'<mi style="border-top: .06em solid; padding-top: .12em">\1</mi>',
        convert(latex, display=display),
    )
    return barred.replace("<mi>log</mi>", '<mi>log</mi><mspace width="0.17em"></mspace>')


def as_image(latex: str) -> str:
    """For the article, as the engine of its PDF knows no MathML."""
    latex, buffer = " ".join(latex.split()), io.BytesIO()
    font = FontProperties(size=_POINTS, math_fontfamily="stix")
    math_to_image("$" + latex.replace(r"\frac", r"\dfrac") + "$", buffer, font, _DPI, "png")
    pixels = int.from_bytes(buffer.getvalue()[16:20])  # the width, in a PNG's header
    style = f"width: {pixels * 72 / _DPI / _POINTS:.1f}em; margin-left: 2em"
    return (
        f'<p><img src="{png_url(buffer.getvalue())}" alt="{escape(latex)}" style="{style}"></p>\n'
    )
