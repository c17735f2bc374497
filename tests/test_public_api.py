"""The docstrings and annotations of the public names, and the reference generated from them."""

import inspect
import pydoc
import runpy
import subprocess
import sys
from annotationlib import Format
from pathlib import Path

import pytest

import stream_fs as sfs

GENERATOR = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "generate_reference.py"))
PUBLIC_OBJECTS = GENERATOR["PUBLIC_OBJECTS"]
parametrize_public = pytest.mark.parametrize("public_object", PUBLIC_OBJECTS)


def test_reference_is_current():
    actual = GENERATOR["REFERENCE_PATH"].read_text("utf-8")
    assert actual == GENERATOR["generate_reference"](), "run scripts/generate_reference.py"


def test_reference_covers_every_export():
    exports = [getattr(sfs, name) for name in sfs.__all__ if not name.endswith("Error")]
    assert [each for each in exports if each not in PUBLIC_OBJECTS] == [sfs.metrics]


@parametrize_public
def test_help_describes_every_parameter(public_object):
    sections = GENERATOR["parse_sections"](inspect.getdoc(public_object))
    descriptions = GENERATOR["parse_entries"](sections["Parameters"])
    assert list(descriptions) == list(inspect.signature(public_object).parameters)
    assert ">>>" in sections.get("Examples", "") or inspect.isfunction(public_object)
    assert sections["Parameters"].splitlines()[1].strip() in pydoc.render_doc(public_object)


@parametrize_public
def test_public_calls_have_specific_return_types(public_object):
    members = [public_object]
    if inspect.isclass(public_object):
        members = [
            getattr(member, "fget", member)
            for name, member in inspect.getmembers(public_object)
            if not name.startswith("_")
        ]
    untyped = [
        member.__qualname__
        for member in members
        if inspect.isfunction(member) and member.__module__.startswith("stream_fs")
        if inspect.get_annotations(member, format=Format.STRING).get("return", "Any") == "Any"
    ]
    assert untyped == []


def test_import_loads_no_kernel():
    code = "import sys, stream_fs; print({'numba', 'river'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
