"""The container: a ZIP file of one JSON document and the NumPy arrays that it refers to."""

import hashlib
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from stream_fs.checkpoint.array_loader import ArrayLoader, validate_dtype
from stream_fs.checkpoint.migrations import migrate_document
from stream_fs.containers.state import State
from stream_fs.errors import ModelFileError

FORMAT = "stream_fs"
VERSION = 4
_MANIFEST_NAME = "model.json"
_ARRAY_KEY = "$array"
# The manifest is stored uncompressed. This limit applies if another program has compressed it.
_MAX_INFLATED_BYTES = 1 << 24
# Checkpoints are frequent, so speed matters more than size. Negative levels are the fastest.
_COMPRESSION_LEVEL = -20
# What the libraries and the components raise on contents that `write_archive` did not produce.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    OverflowError,
)


def write_archive(file: IO[bytes], document: State) -> None:
    """Write `document` to a seekable file."""
    arrays: dict[str, NDArray[Any]] = {}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": _extract_arrays(document, "", arrays),
    }
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_ZSTANDARD, compresslevel=_COMPRESSION_LEVEL
    ) as archive:
        # Uncompressed, so that an earlier release can read the version and name it.
        archive.writestr(zipfile.ZipInfo(_MANIFEST_NAME), json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                _write_array(member, _narrow_array(array))
        archive.comment = compute_checksum(archive)


@contextmanager
def read_archive(path: Path) -> Iterator[State]:
    """Yield a file's document in the current version. An error in using it means corruption."""
    references: list[tuple[State, str]] = []
    # Every version has these keys. Up to version 3, a reference is only the member's name.
    names_by_key: dict[str, list[str]] = {"lengths": [], "totals": []}

    def collect_references(parent: State) -> State:
        for key, value in parent.items():
            if isinstance(value, dict) and _ARRAY_KEY in value:
                references.append((parent, key))
                value = value[_ARRAY_KEY]
            if key in names_by_key and isinstance(value, str):
                names_by_key[key].append(value)
        return parent

    try:
        with zipfile.ZipFile(path) as archive:
            file_size = path.stat().st_size
            manifest = json.loads(
                _read_manifest(archive, file_size), object_hook=collect_references
            )
            if manifest["format"] != FORMAT:
                raise ValueError("it is in another format")
            if manifest["version"] not in range(1, VERSION + 1):
                raise ModelFileError(
                    f"{path} has format version {manifest['version']!r}, and this release reads "
                    f"up to version {VERSION}; upgrade stream_fs"
                )
            if manifest["version"] > 1 and archive.comment != compute_checksum(archive):
                raise ValueError("its contents were altered")
            loader = ArrayLoader(archive, file_size, *names_by_key.values())
            for parent, key in references:
                name, dtype = parent[key][_ARRAY_KEY], np.dtype(parent[key]["dtype"])
                validate_dtype(name, dtype)
                array = loader.load_array(name)
                parent[key] = array.astype(dtype, copy=False) if array.dtype.kind == "u" else array
            document = manifest["model"]
            if manifest["version"] < VERSION:
                document = migrate_document(document, manifest["version"], loader.load_array)
        yield document
    except ModelFileError:
        raise
    except MemoryError:
        raise ModelFileError(f"cannot load {path}: there is not enough memory") from None
    except OSError as error:
        raise ModelFileError(f"cannot load {path}: {error.strerror}") from error
    except _CORRUPTION_ERRORS as error:
        raise ModelFileError(f"{path} is not a stream_fs model, or is damaged: {error}") from error


def _read_manifest(archive: zipfile.ZipFile, file_size: int) -> bytes:
    size = archive.getinfo(_MANIFEST_NAME).file_size
    if size > file_size + _MAX_INFLATED_BYTES:
        raise ValueError(f"{_MANIFEST_NAME} has {size:,} bytes, and the file only {file_size:,}")
    with archive.open(_MANIFEST_NAME) as member:
        return member.read(size)  # without a size, zipfile decompresses past the declared one


def compute_checksum(archive: zipfile.ZipFile) -> bytes:
    """Return a hash of all members' CRCs, which detects a swapped or separately edited member."""
    members = [[info.filename, info.file_size, info.CRC] for info in archive.infolist()]
    return hashlib.sha256(json.dumps(members).encode()).hexdigest().encode()


def _extract_arrays(value: Any, key_path: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return `value` with each array replaced by its member name, and add it to `arrays`.

    A tuple contains no arrays, and is not traversed.
    """
    if isinstance(value, np.ndarray):
        arrays[name := f"{key_path[1:]}.npy"] = value
        return {_ARRAY_KEY: name, "dtype": value.dtype.name}
    if isinstance(value, dict):
        return {
            key: _extract_arrays(item, f"{key_path}/{key}", arrays) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_extract_arrays(item, f"{key_path}/{i}", arrays) for i, item in enumerate(value)]
    return value


def _write_array(member: IO[bytes], array: NDArray[Any]) -> None:
    """Write the `.npy` format without the copy that `np.save` makes."""
    array = np.ascontiguousarray(array)
    npy_format.write_array_header_1_0(member, npy_format.header_data_from_array_1_0(array))
    member.write(array.data)


def _narrow_array(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` in the smallest unsigned type that is exact. Fewer bytes compress faster."""
    if array.itemsize == 1 or not (array.size and array.min() >= 0 and array.max() < 2**32):
        return array
    narrowed = array.astype(np.min_scalar_type(int(array.max())))
    return narrowed if np.array_equal(narrowed, array) else array
