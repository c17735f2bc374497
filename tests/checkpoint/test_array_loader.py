"""A model file with a valid checksum cannot make `load` allocate more than its model needs."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy_format
from resource_limits import requires_resource_limits, run_limited_code

import stream_fs as sfs
from stream_fs.checkpoint import array_loader
from stream_fs.checkpoint.archive import compute_checksum

FIXTURES = Path(__file__).parents[1] / "fixtures"
DF_NAME = "state/table/df.npy"


def encode_zeros(shape, size, dtype="|u1"):
    """Return the chunks of a member that declares `shape`, and has `size` bytes of data."""
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    npy_format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return [buffer.getvalue(), *[bytes(10**6)] * (size // 10**6), bytes(size % 10**6)]


def write_model(path, edit, version=4):
    """Copy a fixture, after `edit` has changed its manifest or returned new members."""
    with zipfile.ZipFile(FIXTURES / f"version-{version}.sfs") as source:
        members = {name: [source.read(name)] for name in source.namelist()}
    manifest = json.loads(members["model.json"][0])
    new_members = edit(manifest) or {}
    members |= {"model.json": [json.dumps(manifest).encode()]} | new_members
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD, compresslevel=-20) as archive:
        for name, chunks in members.items():
            with archive.open(name, "w") as member:
                member.writelines(chunks)
        archive.comment = compute_checksum(archive)
    return path


def reference_repeatedly(manifest):
    manifest["x"] = {str(index): {"$array": "x", "dtype": "uint8"} for index in range(1_000)}
    return {"x": encode_zeros((10**6,), 10**6)}


EDITS = {
    "declares the shape": lambda _: {DF_NAME: encode_zeros((10**12,), 8)},
    "has the shape .1000000000000, 0.": lambda _: {DF_NAME: encode_zeros((10**12, 0), 0)},
    "array x .* too large": reference_repeatedly,
    "must be numeric; got .S": lambda _: {DF_NAME: encode_zeros((1,), 10**6, "|S1000000")},
    "must be numeric; got .U": lambda manifest: manifest["model"]["state"]["table"]["df"].update(
        dtype="U100000000"
    ),
    "model.json has 20,000,000 bytes": lambda _: {"model.json": [b" " * 20_000_000]},
    "damaged": lambda _: {"model.json": [b"[" * 1_000_000]},
}


@pytest.mark.parametrize("expected_message", EDITS)
def test_implausible_size_is_refused(expected_message, tmp_path):
    with pytest.raises(sfs.ModelFileError, match=expected_message):
        sfs.load(write_model(tmp_path / "m", EDITS[expected_message]))


def test_failed_allocation_is_model_file_error(monkeypatch):
    monkeypatch.setattr(npy_format, "read_array", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(sfs.ModelFileError, match="not enough memory"):
        sfs.load(FIXTURES / "version-4.sfs")


def test_compressible_model_fits_within_implied_size(monkeypatch, tmp_path):
    monkeypatch.setattr(array_loader, "_BASE_VALUE_COUNT", 0)
    model = sfs.ReviewRater("rr-igor", 3_000, a="auto", scale=range(30), ngrams=1, sample_size=300)
    text = " ".join(f"w{index}" for index in range(3_000))
    model.learn_many([text] * 300, list(range(30)) * 10)
    sfs.save(model, tmp_path / "m")
    assert sfs.load(tmp_path / "m").predict_proba_one(text) == model.predict_proba_one(text)


@requires_resource_limits
@pytest.mark.slow
def test_member_of_one_gigabyte_is_not_read(tmp_path):
    zeros = encode_zeros((10**9,), 10**9)
    paths = [
        write_model(tmp_path / "unused", lambda _: {"x": zeros}),
        write_model(tmp_path / "used", lambda _: {DF_NAME: zeros}),
        write_model(tmp_path / "terms", lambda _: {"state/vocabulary/lengths.npy": zeros}),
        write_model(tmp_path / "old", lambda manifest: {manifest["model"]["df"]: zeros}, version=1),
    ]
    stdout, _ = run_limited_code(f"""
for path in {list(map(str, paths))}:
    try:
        print(type(sfs.load(path)).__name__)
    except sfs.ModelFileError as error:
        print("too large" in str(error))
""")
    assert stdout.split() == ["ReviewRater", "True", "True", "True"]
