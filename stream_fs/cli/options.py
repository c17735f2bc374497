"""The options that commands share, and the parsing of their values."""

import re
import tempfile
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_fs.errors import SettingError, StreamFSError, quote_value
lazy from stream_fs import scale as scales
lazy from stream_fs.io.options import ReadOptions

# A literal, because importing the methods would slow down --help.
METHOD_NAMES = (
    "rr-igor, learned, var-idf, rr-var-idf, rr-ac-idf, rr-rankmerge-u, rr-rankmerge-w, var, "
    "rr-var, prp, fsatd, rr-fsatd, t-test, t-test-max, ig, mi, gini, ece, chi2, df, variance, "
    "laplacian, dvs"
)
FORMATS_HELP = (
    "CSV, TSV, JSON, JSON Lines, Parquet or xlsx files, also compressed, or directories of parts."
)

_UNIT_DAYS = {
    spelling: days
    for name, days in {"hour": 1 / 24, "day": 1, "week": 7, "year": 365}.items()
    for spelling in (name, name[0])
}


def create_option(metavar: str, help_text: str, default_text: str | bool, *flags: str) -> Any:
    """Declare an option that is None when omitted, and whose help shows the effective default."""
    return typer.Option(*flags, metavar=metavar, help=help_text, show_default=default_text)


# These are assignments, because typer ignores the metadata of a `type` alias.
Sources = Annotated[list[Path], typer.Argument(metavar="SOURCE", help=FORMATS_HELP)]
TextColumns = Annotated[
    list[str] | None,
    create_option("COLUMN", "The text column. Repeat it to join several.", "inferred"),
]
RatingColumn = Annotated[str | None, create_option("COLUMN", "The rating column.", "inferred")]
Scale = Annotated[
    str | None,
    create_option(
        "RATINGS", "In order: 1-10, 0.5-5, bad,fine,good or bad=0,fine=7,good=10.", "1-5"
    ),
]
Labels = Annotated[
    str | None,
    create_option("NAMES", "Classes without order, instead of --scale: news,sport,art.", False),
]
Exponent = Annotated[
    str | None,
    create_option("N", "The exponent of IDF in the methods that have one, or auto.", "the paper's"),
]
MaxTerms = Annotated[
    str | None,
    create_option("N", "The maximum vocabulary size, or none. Rare terms are evicted.", "auto"),
]
Ngrams = Annotated[int | None, create_option("N", "The maximum number of words in a term.", "2")]
Objective = Annotated[
    str | None,
    create_option(
        "NAME", "macro: every rating counts the same. micro: every review does.", "macro"
    ),
]
KeepOrder = Annotated[
    bool,
    typer.Option("--keep-order", help="Neither sort by date, nor shuffle if sorted by rating."),
]
KeepDuplicates = Annotated[
    bool, typer.Option("--keep-duplicates", help="Count a review again each time it is repeated.")
]
IdColumn = Annotated[
    str | None,
    create_option("COLUMN", "The column of the review's id, or none.", "inferred", "--id"),
]
DateColumn = Annotated[
    str | None, create_option("COLUMN", "The column of the review's date, or none.", "inferred")
]
DateFormat = Annotated[
    str | None, create_option("FORMAT", "The format of the dates, such as %d/%m/%Y.", "inferred")
]
RoundRatings = Annotated[
    bool, typer.Option("--round-ratings", help="Read a score such as 9.6 as the nearest rating.")
]
Model = Annotated[Path, typer.Option(metavar="FILE", help="The model file.")]
Encoding = Annotated[
    str | None, create_option("NAME", "The text encoding of the source.", "inferred")
]
Sheet = Annotated[str | None, create_option("NAME", "The sheet of a workbook.", "inferred")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def parse_parameters(
    scale: str | None, labels: str | None, a: str | None, **parsed_options: Any
) -> dict[str, Any]:
    """Return the estimator parameters for the options that are not None."""
    parameters = {name: value for name, value in parsed_options.items() if value is not None}
    if scale is not None and labels is not None:
        raise SettingError("pass --scale for ordered ratings or --labels for classes, not both")
    if scale is not None:
        parameters["scale"] = parse_scale(scale)
    if labels is not None:
        parameters["scale"] = scales.Labels(parse_scale(labels, "--labels"))
    if a is not None:
        parameters["a"] = parse_number(a)
    return parameters


def create_read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Return the reading options among the `locals()` of a command."""
    return ReadOptions(
        text_columns=tuple(arguments["text"] or ()),
        rating_column=arguments["rating"],
        id_column=arguments["id_column"],
        date_column=arguments["date"],
        group_column=arguments.get("group"),
        date_format=arguments["date_format"],
        encoding=arguments["encoding"],
        sheet=arguments["sheet"],
        rounds_ratings=arguments["round_ratings"],
    )


def parse_limits(**raw_options: str | None) -> dict[str, Any]:
    """Return the parameters for the options that were passed, each a number or "none"."""
    return {
        name: None if value.lower() == "none" else parse_number(value)
        for name, value in raw_options.items()
        if value is not None
    }


def parse_half_life(text: str | None) -> dict[str, Any]:
    """Return the parameter for a duration, a number of reviews or "none", if it was passed.

    >>> parse_half_life("2w"), parse_half_life("5000")
    ({'half_life': datetime.timedelta(days=14)}, {'half_life': 5000})
    """
    parameters = parse_limits(half_life=text)
    if not isinstance(value := parameters.get("half_life"), str):
        return parameters
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([a-z]+?)s?", value.strip().lower())
    if not match or match[2] not in _UNIT_DAYS:
        raise SettingError(
            "--half-life must be a duration in hours, days, weeks or years, such as 12h, 30d, 2w "
            f"or 1y; a number of reviews; or none; got {quote_value(text)}"
        )
    return {"half_life": timedelta(days=float(match[1]) * _UNIT_DAYS[match[2]])}


def parse_number(text: str) -> int | float | str:
    """Return `text` as a number, or unchanged if it is not one."""
    try:
        value = float(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() else value


def parse_scale(text: str, option: str = "--scale") -> scales.ScaleLike:
    """Parse a range, or a list of numbers, of names, or of names with positions.

    A range with a decimal point has a step of 0.5.

    >>> parse_scale("1.0-2")
    [1, 1.5, 2]
    >>> parse_scale("0-10"), parse_scale("1, 1.5, 2"), parse_scale("bad,good")
    (range(0, 11), [1, 1.5, 2], ['bad', 'good'])
    >>> parse_scale("bad=0, fine=7, good=10")
    {'bad': 0, 'fine': 7, 'good': 10}
    """
    bounds = re.fullmatch(r"\s*(\d{1,2}(?:\.[05])?)\s*-\s*(\d{1,2}(?:\.[05])?)\s*", text)
    if bounds and "." in text:
        steps = range(int(2 * float(bounds[1])), int(2 * float(bounds[2])) + 1)
        return _parse_ratings([str(step / 2) for step in steps])
    if bounds := re.fullmatch(r"\s*(-?\d{1,15})\s*-\s*(-?\d{1,15})\s*", text):
        first, last = int(bounds[1]), int(bounds[2])
        step = 1 if first < last else -1
        return range(first, last + step, step)
    names = [name.strip() for name in text.split(",")]
    if len(names) < 2 or not all(names):
        raise SettingError(
            f"{option} must be like 1-10, 1,1.5,2 or bad,fine,good; got {quote_value(text)}"
        )
    matches = [re.fullmatch(r"(.*[^\s<>=])\s*=\s*(-?[\d.]+)", name) for name in names]
    if not all(matches):
        return _parse_ratings(names)
    ratings = _parse_ratings([match[1] for match in matches if match])
    positions: list[Any] = [parse_number(match[2]) for match in matches if match]
    if len(set(ratings)) < len(ratings):
        raise SettingError(f"{option} must list each rating once; got {quote_value(text)}")
    return dict(zip(ratings, positions, strict=True))


def _parse_ratings(names: list[str]) -> list[scales.Rating]:
    numbers = list(map(parse_number, names))
    return list(names) if any(isinstance(number, str) for number in numbers) else numbers


def validate_writable(path: Path) -> None:
    """Raise if `path` cannot be created, so that a command fails before it reads its sources."""
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise StreamFSError(f"cannot save {path}: {error.strerror}") from None
