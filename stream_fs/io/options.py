"""The user's options for reading a source."""

from dataclasses import dataclass

from stream_fs.io.inference.dates import validate_date_format
from stream_fs.scale import Scale


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns, encoding and sheet are inferred if they are unset.

    Attributes
    ----------
    id_column, date_column, group_column
        "none" turns a column off. A group is never inferred.
    date_format
        A `strptime` format for the dates.
    scale
        None until the model supplies it.
    rounds_ratings
        Whether a number between two ratings of `scale` is read as the nearer one.
    requires_rating
        Whether a source without a rating column is an error.
    requires_dates
        Whether missing, ambiguous or unparsable dates are an error.
    """

    text_columns: tuple[str, ...] = ()
    rating_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    group_column: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    scale: Scale | None = None
    rounds_ratings: bool = False
    requires_rating: bool = True
    requires_dates: bool = False

    def __post_init__(self) -> None:
        if self.date_format is not None:
            validate_date_format(self.date_format)

    @property
    def column_names(self) -> list[str]:
        return [*self.text_columns, *filter(None, [self.rating_column])]
