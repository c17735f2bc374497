"""`stream-fs merge` and `stream-fs export`, which create a model file from others."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import stream_fs as sfs
from stream_fs.cli import options
from stream_fs.cli.permissions import get_permissions
from stream_fs.cli.terminal import print_message
from stream_fs.errors import SettingError
from stream_fs.io.formatting import format_count
lazy from stream_fs.checkpoint import write_model
lazy from stream_fs.storage.lock import acquire_write_lock
lazy from stream_fs.training.models import load_rater

OutputPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")
]


def merge_models(
    models: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="Models that learned different reviews.")
    ],
    output: OutputPath,
) -> None:
    """Sum the models' counts, and average their learners. The first model's settings apply."""
    if len({path.resolve() for path in models}) < max(len(models), 2):
        raise SettingError("specify two or more model files, each once")
    with acquire_write_lock(output):
        if output.exists() and not any(map(output.samefile, models)):
            raise SettingError(f"{output} exists; remove it, or list it among the models to merge")
        merged = load_rater(models[0])
        for path in models[1:]:
            other = load_rater(path)
            try:
                with warnings.catch_warnings(record=True, action="always") as caught:
                    merged.merge(other)
            except SettingError as error:
                raise SettingError(f"{path}: {error}") from None
            for warning in caught:
                print_message(f"{path}: {warning.message}.")
            for name in sorted(merged.mutable_parameters):
                if (value := getattr(merged, name)) != (other_value := getattr(other, name)):
                    print_message(
                        f"Keeping {name}={value} of {models[0]}, where {path} has {other_value}."
                    )
        write_model(merged, output, get_permissions(models))
    print_message(f"Merged {format_count(merged.selector.n_reviews, 'review')} and saved {output}.")


def export_model(model: options.Model, output: OutputPath) -> None:
    """Write a small model for predicting: the selected terms and their weights."""
    with acquire_write_lock(output):
        if output.exists() and not isinstance(sfs.load(output), sfs.Predictor):
            raise SettingError(f"{output} contains a full model, which this would replace")
        predictor = load_rater(model).export()
        write_model(predictor, output, get_permissions([model]))
    term_count = format_count(len(predictor.engine.vocabulary), "term")
    print_message(f"Saved {term_count} as {output}, in {output.stat().st_size / 1e6:.1f} MB.")
