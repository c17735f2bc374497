"""Tables for a `repr` and for a notebook. Every cell is escaped, so review text stays text."""

import html
from collections.abc import Sequence

lazy from rich.cells import cell_len

from stream_fs.display.escaping import escape_controls

type Rows = Sequence[Sequence[object]]


def format_text_table(caption: str, rows: Rows) -> str:
    """Return `caption` above aligned columns. The first row is the header."""
    cells = [[escape_controls(" ".join(str(cell).split())) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = [escape_controls(caption)]
    for label, *values in cells:
        padded = (
            " " * (width - cell_len(value) + 2) + value
            for value, width in zip(values, widths[1:], strict=True)
        )
        lines.append(label + " " * (widths[0] - cell_len(label)) + "".join(padded))
    return "\n".join(lines)


def format_html_table(caption: str, rows: Rows) -> str:
    """Return `caption` above an HTML table. The first row is the header."""
    markup = ""
    for index, row in enumerate(rows):
        tag = "td" if index else "th"
        markup += f"<tr>{''.join(f'<{tag}>{_escape_html(cell)}</{tag}>' for cell in row)}</tr>"
    return f"<p>{_escape_html(caption)}</p><table>{markup}</table>"


def _escape_html(value: object) -> str:
    # A notebook renders the text between two dollar signs as a formula.
    return html.escape(escape_controls(str(value))).replace("$", "<span>$</span>")
