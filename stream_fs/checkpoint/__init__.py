"""Save and load models. docs/model-file.md describes the format."""

import os
from pathlib import Path

from river import base

from stream_fs.checkpoint.archive import read_archive, write_archive
from stream_fs.checkpoint.codec import Model, decode_model, encode_model
from stream_fs.config import MethodLike
from stream_fs.storage.atomic import replace_file
from stream_fs.storage.permissions import UNLIMITED_PERMISSIONS, Permissions
from stream_fs.text.tokenizer import TokenizerFunction


def save(model: base.Estimator, path: str | os.PathLike[str]) -> None:
    """Write a model to one file.

    The file is replaced atomically: a reader finds the old model or the new one, even after a
    crash. Functions are not stored: neither `on_refresh` nor a custom `tokenizer` or `method`.

    Parameters
    ----------
    model
        An estimator of this package, or a river pipeline of them.
    path
        The model file. `ModelFileError` is raised if another process is writing it.
    """
    write_model(model, Path(path), UNLIMITED_PERMISSIONS)


def write_model(model: base.Estimator, path: Path, permissions: Permissions) -> None:
    """Save `model` within `permissions`."""
    document = encode_model(model)
    with replace_file(path, permissions) as file:
        write_archive(file, document)


def load(
    path: str | os.PathLike[str],
    *,
    tokenizer: TokenizerFunction | None = None,
    method: MethodLike | None = None,
) -> Model:
    """Read a saved model, which continues exactly as the original would. No stored code is run.

    Parameters
    ----------
    path
        A model file of this or any earlier release.
    tokenizer
        The custom tokenizer, if the model was created with one.
    method
        The custom method, if the model was created with one.
    """
    with read_archive(Path(path)) as document:
        return decode_model(document, {"tokenizer": tokenizer, "method": method})
