"""Write docs/reference.md from the docstrings of the public classes and functions."""

import inspect
import re
from pathlib import Path

import stream_fs as sfs
from stream_fs import metrics
from stream_fs.evaluation import Evaluation
from stream_fs.integrations import dask, sklearn

REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "reference.md"
PUBLIC_OBJECTS = (
    *(sfs.ReviewRater, sfs.BagOfTerms, sfs.TermSelector, sfs.OrdinalClassifier, sfs.PRank),
    *(sfs.Predictor, sfs.Comparison, sfs.Labels, sfs.Snapshot, Evaluation),
    *(sfs.Method, sfs.TermStats, sfs.save, sfs.load, sfs.read_reviews, sfs.simulated_reviews),
    *(metrics.MacroMAE, metrics.MicroMAE, metrics.QuadraticKappa),
    *(sklearn.SelectTerms, sklearn.ReviewClassifier, sklearn.score_function, dask.learn_shards),
)
HEADER = """# API reference

The parameters of every public class and function. [Concepts](concepts.md) defines the terminology.
`scripts/generate_reference.py` generates this page from the docstrings, which `help()` also shows.
"""


def parse_sections(docstring):
    """Return the sections of a numpydoc docstring by heading. The summary has the heading ""."""
    summary, *parts = re.split(r"^(\w+)\n-+\n", docstring, flags=re.MULTILINE)
    return {"": summary} | dict(zip(parts[::2], parts[1::2], strict=True))


def parse_entries(section):
    """Return the descriptions in a Parameters or Attributes section, by name."""
    entries = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", section, flags=re.MULTILINE)
    return {name.lstrip("*"): " ".join(description.split()) for name, description in entries}


def format_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def format_default(parameter):
    if parameter.default is parameter.empty:
        return ""
    text = repr(parameter.default).replace("'", '"')
    return "`{}`" if text == "<factory>" else f"`{text}`"


def format_object(public_object):
    name, sections = public_object.__name__, parse_sections(inspect.getdoc(public_object))
    module = "stream_fs" if name in sfs.__all__ else public_object.__module__
    descriptions = parse_entries(sections["Parameters"])
    rows = [
        [f"`{parameter.name}`", format_default(parameter), descriptions[parameter.name]]
        for parameter in inspect.signature(public_object).parameters.values()
    ]
    blocks = [f"## {name}", f"`{module}.{name}`", sections[""].strip()]
    blocks.append(format_table(["parameter", "default", "description"], rows))
    if attributes := parse_entries(sections.get("Attributes", "")):
        rows = [[f"`{attribute}`", description] for attribute, description in attributes.items()]
        blocks.append(format_table(["attribute", "description"], rows))
    return "\n\n".join(blocks)


def generate_reference():
    return "\n".join([HEADER, *(format_object(each) + "\n" for each in PUBLIC_OBJECTS)])


if __name__ == "__main__":
    REFERENCE_PATH.write_text(generate_reference(), "utf-8")
