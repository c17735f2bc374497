"""Join a review's title, body and other parts into one text."""

from collections.abc import Callable, Sequence

from stream_fs.errors import quote_value
from stream_fs.io.cells import clean_cells
from stream_fs.io.inference.columns import ColumnMapping
from stream_fs.io.inference.titles import strip_stated_rating


class TextJoiner:
    """Joins the text columns of a row, each as a separate sentence."""

    def __init__(self, on_message: Callable[[str], None]) -> None:
        self._on_message, self._has_reported = on_message, False

    def join_texts(self, columns: Sequence[Sequence[str]], mapping: ColumnMapping) -> list[str]:
        """Return each row's text, given the cells of `mapping.text`; "" if it has none."""
        parts = []
        for column, cells in zip(mapping.text, columns, strict=True):
            cleaned = clean_cells(cells)
            kept = self._strip_ratings(cleaned) if column in mapping.titles else cleaned
            # Inner whitespace stays, because a model knows a file by the digest of these texts.
            parts.append(
                [
                    raw if new and new is old else new
                    for raw, old, new in zip(cells, cleaned, kept, strict=True)
                ]
            )
        return ["\n".join(row).strip() for row in zip(*parts, strict=True)]

    def _strip_ratings(self, titles: list[str]) -> list[str]:
        stripped = list(map(strip_stated_rating, titles))
        if not self._has_reported and stripped != titles:
            old, new = next(
                pair for pair in zip(titles, stripped, strict=True) if pair[0] != pair[1]
            )
            example, self._has_reported = old.removesuffix(new).strip(), True
            self._on_message(
                f"Dropping titles that only state the rating, such as {quote_value(example)}."
            )
        return stripped
