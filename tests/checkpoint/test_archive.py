"""Atomic writes of the model file, and its validation on load."""

import errno
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from river import naive_bayes

import stream_fs as sfs
from stream_fs.checkpoint import archive


@pytest.fixture
def model_path(tmp_path, texts, ratings):
    model = sfs.ReviewRater("learned", 20, ngrams=1, sample_size=5)
    model.learn_many(texts[:100], ratings[:100])
    sfs.save(model, tmp_path / "model.sfs")
    return tmp_path / "model.sfs"


def rewrite_archive(model_path, modify_members, update_checksum=True):
    with zipfile.ZipFile(model_path) as zip_file:
        checksum = zip_file.comment
        members = {name: zip_file.read(name) for name in zip_file.namelist()}
    modify_members(members)
    with zipfile.ZipFile(model_path, "w") as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
        zip_file.comment = archive.compute_checksum(zip_file) if update_checksum else checksum


def encode_array(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_functions_are_not_serialized(tmp_path):
    model = sfs.ReviewRater(tokenizer=lambda text: text.split("|"), on_refresh=print)
    model.learn_one("A|B", 5)
    sfs.save(model, tmp_path / "m")
    with pytest.raises(sfs.ModelFileError, match="a custom tokenizer"):
        sfs.load(tmp_path / "m")
    loaded = sfs.load(tmp_path / "m", tokenizer=model.tokenizer)
    assert (set(loaded.explain_one("A|B")), loaded.on_refresh) == ({"A", "B", "A B"}, None)


def test_third_party_estimator_is_rejected(model_path):
    content_before = model_path.read_bytes()
    with pytest.raises(sfs.ModelFileError, match="cannot save a MultinomialNB"):
        sfs.save(sfs.BagOfTerms() | naive_bayes.MultinomialNB(), model_path)
    assert model_path.read_bytes() == content_before


def test_failed_write_keeps_previous_file_and_removes_temporary_file(model_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    content_before = model_path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(sfs.ModelFileError, match="No space left"):
        sfs.save(sfs.ReviewRater(), model_path)
    assert (list(model_path.parent.iterdir()), model_path.read_bytes()) == (
        [model_path],
        content_before,
    )


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_save_preserves_symlink_and_permissions(model_path):
    model_path.chmod(0o600)
    (link := model_path.with_name("link")).symlink_to(model_path)
    sfs.save(sfs.ReviewRater(k=7), link)
    assert (link.is_symlink(), sfs.load(model_path).k, model_path.stat().st_mode & 0o777) == (
        True,
        7,
        0o600,
    )


def test_truncated_or_corrupted_file_is_rejected_or_loads_identically(model_path, tmp_path):
    valid_content, rejection_count = model_path.read_bytes(), 0
    for offset in range(0, len(valid_content), 97):
        for corrupted in (
            valid_content[:offset],
            valid_content[:offset]
            + bytes([valid_content[offset] ^ 0x10])
            + valid_content[offset + 1 :],
        ):
            model_path.write_bytes(corrupted)
            try:
                sfs.save(sfs.load(model_path), tmp_path / "resaved.sfs")
            except sfs.ModelFileError:
                rejection_count += 1
            else:  # the reader ignores some ZIP header fields
                assert (tmp_path / "resaved.sfs").read_bytes() == valid_content
    assert rejection_count > 1.8 * len(valid_content) / 97


def test_array_with_wrong_shape_or_dtype_is_rejected(model_path):
    valid_content = model_path.read_bytes()
    for name in sorted(set(zipfile.ZipFile(io.BytesIO(valid_content)).namelist()) - {"model.json"}):
        array = np.load(io.BytesIO(valid_content))[name]
        longer = np.concatenate([array, np.ones((1, *array.shape[1:]), array.dtype)])
        for invalid_array in (longer, array.astype(np.float16)):
            model_path.write_bytes(valid_content)
            rewrite_archive(
                model_path,
                lambda members, name=name, invalid_array=invalid_array: members.update(
                    {name: encode_array(invalid_array)}
                ),
            )
            with pytest.raises(sfs.ModelFileError, match="damaged"):
                sfs.load(model_path)


def test_edited_manifest_fails_checksum(model_path):
    def edit_manifest(members):
        members["model.json"] = members["model.json"].replace(b'"k": 20', b'"k": 21')

    rewrite_archive(model_path, edit_manifest, update_checksum=False)
    with pytest.raises(sfs.ModelFileError, match="altered"):
        sfs.load(model_path)


class FileCreatingPickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_load_does_not_unpickle(model_path):
    marker_path = model_path.with_name("marker")
    rewrite_archive(
        model_path,
        lambda members: members.update(
            {"state/vocabulary/text.npy": encode_array(np.array([FileCreatingPickle(marker_path)]))}
        ),
    )
    with pytest.raises(sfs.ModelFileError):
        sfs.load(model_path)
    assert not marker_path.exists()


def test_newer_format_version_is_reported(model_path):
    manifest = json.dumps({"format": "stream_fs", "version": archive.VERSION + 1})
    rewrite_archive(model_path, lambda members: members.update({"model.json": manifest}))
    with pytest.raises(sfs.ModelFileError, match=rf"format version {archive.VERSION + 1}.*upgrade"):
        sfs.load(model_path)


def test_arrays_are_compressed_and_version_is_readable_without_zstandard(model_path):
    with zipfile.ZipFile(model_path) as zip_file:
        methods = {info.filename: info.compress_type for info in zip_file.infolist()}
    assert methods.pop("model.json") == zipfile.ZIP_STORED
    assert set(methods.values()) == {zipfile.ZIP_ZSTANDARD}


def test_selector_of_rater_is_saved_without_learner(model_path):
    selector = sfs.load(model_path).selector
    sfs.save(selector, model_path)
    loaded = sfs.load(model_path)
    assert (type(loaded), loaded.snapshot) == (sfs.TermSelector, selector.snapshot)
