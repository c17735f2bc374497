"""The examples in the README and the docs produce their stated output, and all links resolve.

Code blocks are treated according to their language:

- `python` blocks are executed. Each `print` call states its output in a trailing comment, unless an
  `output` block follows the code.
- In `sh` blocks, each `stream-fs` command must exit with status 0. If an `output` block follows, it
  must equal the commands' stdout. Other commands are not executed.
- Other blocks, such as `text`, are not executed.

The blocks of one page run in order, and share a namespace and a working directory.
"""

import ast
import io
import re
import runpy
import shlex
import subprocess
import sys
import tokenize
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from stream_fs import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# reference.md is generated from docstrings, whose examples already run as doctests.
EXAMPLE_PAGES = [page for page in PAGES if page.name != "reference.md"]
COMMAND_PATTERN = re.compile(r"^(?:\.venv/bin/)?stream-fs (.*)", re.MULTILINE)
MARKDOWN = MarkdownIt("commonmark").enable("table")


class Example(NamedTuple):
    language: str
    code: str
    line_number: int
    output: str | None


def parse_page(page):
    return MARKDOWN.parse(page.read_text("utf-8"))


def read_examples(page):
    """Return the `python` and `sh` blocks of `page`, each with the `output` block after it."""
    examples = []
    for previous, token in pairwise([None, *parse_page(page)]):
        if token.info in ("python", "sh"):
            examples.append(Example(token.info, token.content, token.map[0] + 1, None))
        elif token.info == "output":
            follows_code = previous is not None and previous.info in ("python", "sh")
            assert follows_code, f"{page.name}:{token.map[0] + 1}: output block follows no code"
            examples[-1] = examples[-1]._replace(output=token.content)
    return examples


def read_print_comments(code):
    """Return the trailing comment of each `print` call in source order, or None if it has none."""
    comments = {
        token.start[0]: token.string.removeprefix("# ")
        for token in tokenize.generate_tokens(io.StringIO(code).readline)
        if token.type == tokenize.COMMENT
    }
    line_numbers = sorted(
        node.end_lineno
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "print"
    )
    return [comments.get(line_number) for line_number in line_numbers]


def run_in_process(arguments):
    """Run a `stream-fs` command, with optional `> FILE` redirection, and return its stdout."""
    arguments, _, output_path = arguments.partition(" > ")
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(stdout), pytest.raises(SystemExit) as exit_info:
        cli.main(shlex.split(arguments))
    assert exit_info.value.code == 0, f"nonzero exit status: stream-fs {arguments}"
    if output_path:
        Path(output_path).write_bytes(stdout.buffer.getvalue())
        return ""
    return stdout.buffer.getvalue().decode()


def run_in_shell(arguments):
    command = f"{shlex.quote(sys.executable)} -m stream_fs {arguments}"
    result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", timeout=300)
    assert result.returncode == 0, f"nonzero exit status: stream-fs {arguments}\n{result.stderr}"
    return result.stdout


def check_examples(page, run_command):
    namespace = {}
    for example in read_examples(page):
        location = f"{page.name}:{example.line_number}"
        expected = example.output
        if example.language == "python":
            if expected is None:
                comments = read_print_comments(example.code)
                assert None not in comments, f"{location}: print call states no output"
                expected = "".join(f"{comment}\n" for comment in comments)
            with redirect_stdout(io.StringIO()) as stdout:
                # The padding makes tracebacks report the page's line numbers.
                exec(compile("\n" * example.line_number + example.code, page, "exec"), namespace)
            actual = stdout.getvalue()
        else:
            actual = "".join(map(run_command, COMMAND_PATTERN.findall(example.code)))
        if expected is not None:
            assert actual.splitlines() == expected.splitlines(), f"{location}: output differs"


def requires_shell(page):
    """Return whether a command on `page` reads standard input or uses a pipe."""
    return any(
        re.search(r" [<|] ", arguments)
        for example in read_examples(page)
        for arguments in COMMAND_PATTERN.findall(example.code)
    )


def read_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    anchors = set()
    for token, inline in pairwise(parse_page(page)):
        if token.type == "heading_open":
            parts = [part for part in inline.children if part.type in ("text", "code_inline")]
            title = "".join(part.content for part in parts)
            anchor = slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            duplicate_count = 0
            while anchor in anchors:
                duplicate_count += 1
                anchor = f"{slug}-{duplicate_count}"
            anchors.add(anchor)
    return anchors


def find_broken_links(page):
    """Return the relative link and image targets of `page` whose file or anchor is missing."""
    broken_links = []
    for token in parse_page(page):
        for child in token.children or ():
            target = child.attrs.get("href", child.attrs.get("src"))
            if target is None or (url := urlsplit(target)).scheme:
                continue
            path = page.parent / unquote(url.path) if url.path else page
            anchors = read_anchors(path) if path.suffix == ".md" and path.exists() else set()
            if not path.exists() or (url.fragment and unquote(url.fragment) not in anchors):
                broken_links.append(target)
    return broken_links


def create_page_parameter(page):
    marks = []
    if requires_shell(page):
        is_windows = sys.platform == "win32"
        marks = [pytest.mark.slow, pytest.mark.skipif(is_windows, reason="requires a POSIX shell")]
    return pytest.param(page, id=page.name, marks=marks)


@pytest.fixture
def input_files(working_directory):
    """Add the files that the examples read to `working_directory`, which contains reviews.csv."""
    Path("shop.csv").write_text("title,body,stars\nTorn,Fell apart,1\nLovely,Fits well,9\n")
    Path("new.csv").write_text("text\nIt is excellent\n")


@pytest.mark.usefixtures("input_files")
@pytest.mark.parametrize(
    "page", [create_page_parameter(page) for page in EXAMPLE_PAGES if read_examples(page)]
)
def test_examples_produce_stated_output(page):
    check_examples(page, run_in_shell if requires_shell(page) else run_in_process)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert find_broken_links(page) == []


def test_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_documented_benchmark_scripts_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    names = re.findall(r"(?:python benchmarks/|Script: `)(\w+\.py)", text)
    assert names
    assert [name for name in names if not (ROOT / "benchmarks" / name).exists()] == []


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script_runs(script, capsys):
    runpy.run_path(str(script))
    assert capsys.readouterr().out


@pytest.mark.usefixtures("input_files")
@pytest.mark.parametrize(
    ("markdown", "message"),
    [
        ("```python\nprint(12)  # 1\n```", "output differs"),
        ("```python\nfor n in (1, 1):\n    print(n)  # 1\n```", "output differs"),
        ("```python\nprint(1)  # 2\nprint(2)  # 1\n```", "output differs"),
        ("```python\nif False:\n    print(1)  # 1\n```", "output differs"),
        ("```python\nprint('  # 1')\n```", "states no output"),
        ("```python\nprint(1)\n```\n\n```output\n2\n```", "output differs"),
        ("Text.\n\n```output\n1\n```", "follows no code"),
        ("```sh\nstream-fs learn missing.csv\n```", "nonzero exit status"),
        ("```sh\nstream-fs --help\n```\n\n```output\nUsage\n```", "output differs"),
    ],
)
def test_incorrect_example_is_detected(markdown, message):
    page = Path("page.md")
    page.write_text(markdown)
    with pytest.raises(AssertionError, match=message):
        check_examples(page, run_in_process)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="requires a POSIX shell")
@pytest.mark.usefixtures("working_directory")
def test_failing_shell_command_is_detected():
    with pytest.raises(AssertionError, match="nonzero exit status"):
        run_in_shell("learn missing.csv < reviews.csv")


def test_broken_links_are_detected(tmp_path):
    (tmp_path / "other.md").write_text('# `a="auto"` & read_x\n# A\n# A\n```sh\n# comment\n```\n')
    page = tmp_path / "page.md"
    page.write_text(
        "# Title\n"
        "[valid](#title) [valid](other.md#aauto--read_x) [valid](other.md#a-1)\n"
        "[x](#a) [x](missing.md) ![x](missing.png) [x](other.md#comment) [x](other.md#A)\n\n"
        "| [x](other.md#a-2) |\n| --- |\n"
    )
    expected = ["#a", "missing.md", "missing.png", "other.md#comment", "other.md#A", "other.md#a-2"]
    assert find_broken_links(page) == expected
