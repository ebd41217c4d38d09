"""How results look in a notebook."""

from collections.abc import Iterable
from html import escape

_LONGEST_LABEL = 160


def card(
    title: str, note: str, bars: Iterable[tuple[str, float | None]], doubts: Iterable[tuple[str, str, str]] = ()
) -> str:
    """A heading, a line, and a bar from 0 to 1 for each label. A doubt is a sentence, its verdict and evidence."""
    rows = "".join(
        f'<tr><td><meter value="{value or 0:.3f}"></meter></td><td>{"-" if value is None else f"{value:.2f}"}</td>'
        f'<td style="text-align:left">{escape(label[:_LONGEST_LABEL])}</td></tr>'
        for label, value in bars
    )
    marked = "".join(
        f"<p><b>{escape(verdict)}:</b> <mark>{escape(sentence)}</mark> <i>{escape(evidence)}</i></p>"
        for sentence, verdict, evidence in doubts
    )
    heading = f'<p style="white-space:pre-wrap"><b>{escape(title)}</b></p><p>{escape(note)}</p>'
    # The class keeps a notebook from typesetting what lies between two prices.
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{marked}<table>{rows}</table></div>'
