"""Parse a JSON document of any size as a sequence of small documents.

A part has the structure of the whole document, but only a slice of its long arrays and objects.
`json` parses the values, because streaming parsers refuse what it writes: NaN, integers of more
than 64 bits, and lone surrogates.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from stream_fs.errors import SourceError
from stream_fs.io import records
from stream_fs.io.cells import INVALID_BYTES_MESSAGE
from stream_fs.io.decoding import TextFile
from stream_fs.io.inference.nesting import ID_REGEX, MAX_WRAPPER_DEPTH

# A container that is not complete within this many characters is parsed member by member.
_WINDOW_SIZE = 1 << 18
# A part ends only within a container of this many members, so that it does not divide a review.
_MIN_SPLIT_LENGTH = 100
_WHITESPACE_REGEX = re.compile(r"[ \t\n\r]*")
# A string, which may be truncated, or a run of opening or of closing brackets.
_TOKEN_REGEX = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{]+)|([\]}]+)', re.DOTALL)
_INCOMPLETE = object()


class PartParser:
    """An iterable of the parts of each top-level value in `file`, each after its size.

    Attributes
    ----------
    value_count
        The number of top-level values that have started.
    """

    def __init__(self, file: TextFile) -> None:
        self._name, self._decode = file.name, json.JSONDecoder().raw_decode
        self._blocks = codecs.iterdecode(file.read_blocks(), "utf-8")
        self._text, self._index, self._line_number, self.value_count = "", 0, 1, 0
        # The number of characters in all values so far, and in those before the current part.
        self._size = self._part_start = 0
        # The open containers from the root down, each with its key in the one before it.
        self._stack: list[tuple[str | None, Any]] = []

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while self._peek_character():
            self.value_count += 1
            if (value := self._parse_value()) is _INCOMPLETE:
                yield from self._parse_container(None, 0)
                value = self._stack.pop()[1]
            yield self._end_part(), value

    def _end_part(self) -> int:
        """Start the next part, and return the size of the current one."""
        part_size, self._part_start = self._size - self._part_start, self._size
        return part_size

    def _parse_container(self, key: str | None, min_stop: int) -> Iterator[tuple[int, Any]]:
        """Parse the container at the current index, and leave it on the stack.

        No part ends within it until `_size` reaches `min_stop`.
        """
        # A single review is one of a sequence, or is keyed by an id.
        is_root = not self._stack and self.value_count == 1
        may_be_record = not is_root and (key is None or ID_REGEX.search(key) is not None)
        start, member_count, string_size = self._size, 0, 0
        min_stop = start + records.MAX_LINE_LENGTH if may_be_record else min_stop
        closer = "]" if self._consume_character("[{") == "[" else "}"
        self._push_container(key, [] if closer == "]" else {})
        separator = self._consume_character(closer) if self._peek_character() == closer else ","
        can_parse_runs = True
        while separator == ",":
            if can_parse_runs and self._stack[-1][1]:
                can_parse_runs = self._parse_run()
            member_key = self._parse_key() if closer == "}" else None
            if (value := self._parse_value()) is not _INCOMPLETE:
                self._add_member(member_key, value)
                string_size += len(value) if type(value) is str else 0
            elif len(self._stack) > records.MAX_DEPTH + MAX_WRAPPER_DEPTH:
                self._skip_container()
                self._add_member(member_key, [])  # its record is still too deep, and is rejected
            else:
                yield from self._parse_container(member_key, min_stop)
                self._stack.pop()
            member_count += 1
            is_record = may_be_record and closer == "}" and member_count < _MIN_SPLIT_LENGTH
            if is_record and string_size >= records.MAX_LINE_LENGTH:
                raise self._create_size_error("a record")
            separator = self._consume_character("," + closer)
            is_long = len(self._stack[-1][1]) >= _MIN_SPLIT_LENGTH
            is_full = (
                self._size - self._part_start >= _WINDOW_SIZE
                if is_long
                else self._size - max(self._part_start, start) >= records.MAX_LINE_LENGTH
            )
            if is_full and self._size >= min_stop and separator == ",":
                stack, self._stack = self._stack, []
                for open_key, container in stack:
                    self._push_container(open_key, type(container)())
                yield self._end_part(), stack[0][1]

    def _skip_container(self) -> None:
        """Move past the container at the current index, by counting its brackets."""
        self._fill_buffer(records.MAX_LINE_LENGTH)
        depth = 0
        for match in _TOKEN_REGEX.finditer(self._text, self._index):
            depth += len(match[1] or "") - len(match[2] or "")
            if depth <= 0:
                self._advance(match.end() + depth)
                return
        raise SourceError(f"{self._describe_line()}: {records.TOO_DEEP_MESSAGE}")

    def _advance(self, index: int) -> None:
        self._size, self._index = self._size + index - self._index, index

    def _parse_run(self) -> bool:
        """Parse the next members of a container in one call, or return False if that fails.

        In an array, the run ends at a comma that is followed by the same characters as the last
        comma is; in an object, at the comma before a name. If that comma is within a member, the
        run is not valid JSON.
        """
        self._fill_buffer(_WINDOW_SIZE)
        text, start, container = self._text, self._index, self._stack[-1][1]
        if is_array := isinstance(container, list):
            end = text.rfind("," + text[start : start + 12], start, start + _WINDOW_SIZE)
        else:
            end = text.rfind(",", start, max(text.rfind('":', start, start + _WINDOW_SIZE), 0))
        if end > start:
            try:
                members = json.loads(
                    f"[{text[start:end]}]" if is_array else f"{{{text[start:end]}}}"
                )
            except ValueError, RecursionError:
                return False
            if not members:  # only whitespace between two commas
                return False
            (container.extend if is_array else container.update)(members)
            self._advance(end + 1)
        return end > start

    def _push_container(self, key: str | None, container: Any) -> None:
        if self._stack:
            self._add_member(key, container)
        self._stack.append((key, container))

    def _add_member(self, key: str | None, value: Any) -> None:
        if key is None:
            self._stack[-1][1].append(value)
        else:
            self._stack[-1][1][key] = value

    def _parse_key(self) -> str:
        if self._peek_character() != '"':
            raise self._create_error("expected a name in double quotes")
        key: str = self._parse_value()
        self._consume_character(":")
        return key

    def _parse_value(self, window_size: int = _WINDOW_SIZE) -> Any:
        """Return the next value; `_INCOMPLETE` for a container that is too large or invalid."""
        first_character = self._peek_character()
        available_size = self._fill_buffer(window_size)
        try:
            value, end = self._decode(self._text, self._index)
        except (ValueError, RecursionError) as error:
            if first_character in ("[", "{"):
                return _INCOMPLETE
            cause = str(getattr(error, "msg", error)).removesuffix(" at").removesuffix(" starting")
            if available_size >= records.MAX_LINE_LENGTH and cause.startswith("Unterminated"):
                raise self._create_size_error("a string") from None
            if window_size <= available_size < records.MAX_LINE_LENGTH:
                return self._parse_value(min(2 * available_size, records.MAX_LINE_LENGTH))
            raise self._create_error(cause) from None
        if end == len(self._text) and available_size >= window_size and isinstance(value, float):
            raise self._create_size_error("a number", _WINDOW_SIZE)
        self._advance(end)
        return value

    def _consume_character(self, expected: str) -> str:
        character = self._peek_character()
        if not character or character not in expected:
            cause = f"expected {' or '.join(map(repr, expected))}"
            raise self._create_error(cause if character else "the file is truncated")
        self._index += 1
        return character

    def _peek_character(self) -> str:
        """Skip whitespace, and return the next character; "" at the end of the file."""
        while True:
            match = _WHITESPACE_REGEX.match(self._text, self._index)
            self._index = match.end() if match else self._index
            if self._index < len(self._text) or not self._fill_buffer(1):
                return self._text[self._index : self._index + 1]

    def _fill_buffer(self, min_size: int) -> int:
        """Read until `min_size` characters follow the index, and return how many do."""
        size, blocks = len(self._text) - self._index, []
        try:
            while size < min_size and (block := next(self._blocks, "")):
                blocks.append(block)
                size += len(block)
        except UnicodeDecodeError as error:
            line_count = "".join([self._text, *blocks]).count("\n")
            line_count += error.object.count(b"\n", 0, error.start)
            raise SourceError(
                f"{self._name}, line {self._line_number + line_count}: {INVALID_BYTES_MESSAGE}"
            ) from None
        if blocks:
            self._line_number += self._text.count("\n", 0, self._index)
            self._text, self._index = "".join([self._text[self._index :], *blocks]), 0
        return size

    def _get_line_number(self) -> int:
        return self._line_number + self._text.count("\n", 0, self._index)

    def _describe_line(self) -> str:
        return f"{self._name}, line {self._get_line_number()}"

    def _create_size_error(self, subject: str, limit: int = records.MAX_LINE_LENGTH) -> SourceError:
        return SourceError(f"{self._describe_line()}: {subject} must be under {limit:,} characters")

    def _create_error(self, cause: str) -> SourceError:
        context = self._text[max(self._index - 40, 0) : self._index].strip()
        return SourceError(
            f"{self._name} is not valid JSON on line {self._get_line_number()}, after "
            f"{context!r}: {cause}"
        )
