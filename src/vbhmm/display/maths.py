"""LaTeX formulas for pages that fetch no script and no font."""

import re

from latex2mathml.converter import convert


def as_mathml(latex: str, display: str) -> str:
    """Without a maths font a browser drops the bar that tells F̄ from F, so CSS draws it."""
    barred = re.sub(
        r"<mover>(?:<mrow>)?<mi>([^<]+)</mi>(?:</mrow>)?<mo[^>]*>(?:¯|&#x000AF;)</mo></mover>",
        r'<mi style="border-top: .06em solid; padding-top: .12em">\1</mi>',
        convert(latex, display=display),
    )
    return barred.replace("<mi>log</mi>", '<mi>log</mi><mspace width="0.17em"></mspace>')
