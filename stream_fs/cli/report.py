"""`stream-fs report`."""

from pathlib import Path
from typing import Annotated

from stream_fs.cli import options
from stream_fs.cli.options import create_option
from stream_fs.cli.permissions import get_permissions
from stream_fs.cli.terminal import print_message
from stream_fs.errors import SettingError, quote_value
lazy from stream_fs.analysis.report import render_report
lazy from stream_fs.storage.atomic import replace_file
lazy from stream_fs.training.models import load_rater


def write_report(
    model: options.Model,
    output: Annotated[
        Path | None,
        create_option("FILE", "The HTML file.", "the model's name, .html", "--output", "-o"),
    ] = None,
) -> None:
    """Write one HTML page on what a model has learned, and how well."""
    output = output or Path(f"{model.with_suffix('')}.html")
    if output.suffix.lower() not in (".html", ".htm") or output.resolve() == model.resolve():
        raise SettingError(
            f"--output must be another file, ending in .html; got {quote_value(output.name)}"
        )
    page = render_report(load_rater(model), model.name)
    with replace_file(output, get_permissions([model])) as file:
        file.write(page.encode())
    print_message(f"Saved the report as {output}.")
