"""Compiled scanner that splits normalised UTF-8 into tokens and sentences."""

from typing import NamedTuple

import numpy as np
import regex

from stream_fs.compiled.jit import ONE, ByteArray, IndexArray, IntArray, inline, subroutine
from stream_fs.compiled.simd import (
    VECTOR_BYTES,
    Vector,
    compare_equal,
    compare_less_equal,
    count_trailing_zeros,
    load_vector,
    store_vector,
)
from stream_fs.text.joined import find_review_stops
from stream_fs.text.spans import PADDING_BYTES

# Character kinds. DIGIT and LETTER are last, so `kind >= DIGIT` matches both.
SEPARATOR, TERMINATOR, IGNORED, JOINER, APOSTROPHE, MARK, SYMBOL, FLAG, UNSPACED, DIGIT, LETTER = (
    range(11)
)

# A later pattern overrides an earlier one.
_PATTERNS = (
    (SYMBOL, r"[\p{So}\p{Extended_Pictographic}]"),
    (FLAG, r"\p{Regional_Indicator}"),
    (LETTER, r"[\p{L}\p{Nl}]"),
    (UNSPACED, r"[[\p{L}\p{Nl}]&&[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=SA}]]"),
    (DIGIT, r"\p{Nd}"),
    (MARK, r"\p{M}"),
    (TERMINATOR, r"[\p{Sentence_Terminal}\n\r\u2028\u2029]"),
    (APOSTROPHE, r"['`‘’ʼ]"),
    (IGNORED, r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\N{ARABIC TATWEEL}]"),
    (JOINER, r"\u200d"),
    (SEPARATOR, r"[\u200b\ufffc\ufffd]"),
)


def _build_kind_table() -> ByteArray:
    kinds = np.full(0x110000, SEPARATOR, np.uint8)
    planes = np.arange(0x20000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for kind, pattern in _PATTERNS:
        for match in regex.finditer(pattern + "+", planes, regex.VERSION1):
            kinds[match.start() : match.end()] = kind
    # The higher planes are uniform: ideographs, then tags and variation selectors.
    kinds[0x20000:0x40000] = UNSPACED
    kinds[0xE0000:0xE1000] = IGNORED
    return kinds


CHARACTER_KINDS = _build_kind_table()


_CASE_BIT, _SPACE = 0x20, 0x20


class Tokens(NamedTuple):
    """Words, symbols and characters of unspaced scripts, copied so each n-gram is contiguous."""

    text: ByteArray
    starts: IndexArray
    stops: IndexArray
    ngram_counts: ByteArray
    """The number of n-grams that end at each token: its unigram, its bigram, and so on."""
    sentence_offsets: IndexArray
    """Sentence i has the tokens in `range(sentence_offsets[i], sentence_offsets[i + 1])`."""
    review_offsets: IntArray
    """Review i has the sentences in `range(review_offsets[i], review_offsets[i + 1])`."""


@inline
def decode_utf8(text: ByteArray, index: int) -> tuple[int, int]:
    """Return the code point at byte `index`, and its size in bytes."""
    lead_byte = int(text[np.uint64(index)])
    if lead_byte < 0x80:
        return lead_byte, 1
    size = 2 if lead_byte < 0xE0 else 3 if lead_byte < 0xF0 else 4
    code_point = lead_byte & 0x7F >> size
    for offset in range(1, 4):
        code_point = code_point << 6 | int(text[np.uint64(index + offset)]) & 0x3F
    return code_point >> 6 * (4 - size), size


@inline
def _scan_ascii_words(characters: Vector, max_size: int) -> tuple[int, np.uint64]:
    """Return the size of the leading single-spaced ASCII words, and a bitmask of those spaces."""
    valid_mask = (ONE << np.uint64(min(max_size, VECTOR_BYTES - 1))) - ONE
    letter_mask = compare_less_equal((characters | _CASE_BIT) - ord("a"), 25) & valid_mask
    space_mask = compare_equal(characters, _SPACE) & letter_mask >> ONE
    size = count_trailing_zeros(~(letter_mask | space_mask))
    return int(np.int64(size)), space_mask & (ONE << size) - ONE


@subroutine
def scan_tokens(
    text: ByteArray, review_count: int, emoticon_bounds: IntArray, ngrams: int, kinds: ByteArray
) -> Tokens:
    """Tokenize joined, normalised reviews.

    `emoticon_bounds` is the result of `apply_patterns`, and `kinds` is `CHARACTER_KINDS`.
    """
    capacity = len(text) - PADDING_BYTES + 1
    output = np.empty(2 * capacity + PADDING_BYTES, np.uint8)
    starts, stops = np.empty(capacity, np.uint32), np.empty(capacity, np.uint32)
    ngram_counts, sentence_offsets = np.empty(capacity, np.uint8), np.empty(capacity, np.uint32)
    review_offsets = np.zeros(review_count + 1, np.int64)
    token_count, sentence_count, end, ngram_count = np.uint64(0), 0, 0, 0
    emoticon_index, emoticon_start = 0, emoticon_bounds[0]
    review_stops, stop = find_review_stops(text, review_count), -1
    for review in range(review_count):
        index, stop = stop + 1, review_stops[review]
        last_kind = TERMINATOR  # the kind of the sentence's last token
        is_adjacent = False  # whether the next character can extend that token
        has_joiner = False
        while index < stop:
            code_point, size = decode_utf8(text, index)
            kind = int(kinds[np.uint64(code_point)])
            is_emoticon = index == emoticon_start
            if is_emoticon:
                kind, size = SYMBOL, emoticon_bounds[emoticon_index + 1] - index
                is_adjacent = False
                emoticon_index += 2
                emoticon_start = emoticon_bounds[emoticon_index]
            if kind <= TERMINATOR or kind == APOSTROPHE:
                if (
                    is_adjacent
                    and last_kind >= DIGIT
                    and code_point != _SPACE
                    and index + size < min(stop, emoticon_start)
                ):
                    next_kind = kinds[decode_utf8(text, index + size)[0]]
                    in_word = kind == APOSTROPHE and next_kind == LETTER
                    in_number = (
                        last_kind == DIGIT and next_kind == DIGIT and code_point in (0x2C, 0x2E)
                    )
                    if in_word or in_number:
                        output[end] = 0x27 if in_word else code_point
                        end += 1
                        index += size
                        continue
                is_adjacent = has_joiner = False
                last_kind = TERMINATOR if kind == TERMINATOR else last_kind
                index += size + (text[np.uint64(index + size)] == _SPACE)  # saves an iteration
                continue
            if kind in (IGNORED, JOINER) or (kind == MARK and not is_adjacent):
                has_joiner = has_joiner or kind == JOINER
                index += size
                continue

            if kind >= DIGIT:
                extends_token = is_adjacent and last_kind >= DIGIT
            elif kind == SYMBOL and has_joiner and is_adjacent and last_kind == SYMBOL:
                output[end], output[end + 1], output[end + 2] = 0xE2, 0x80, 0x8D  # U+200D
                end += 3
                extends_token = True
            else:
                completes_flag = (
                    kind == FLAG and last_kind == FLAG and end - starts[token_count - ONE] == size
                )
                extends_token = kind == MARK or (is_adjacent and completes_flag)
            if not extends_token:
                sentence_offsets[sentence_count] = token_count
                sentence_count += last_kind == TERMINATOR
                if is_adjacent and kind == UNSPACED and last_kind == UNSPACED:
                    ngram_count = min(ngram_count + 1, max(ngrams, 2))
                elif last_kind in (TERMINATOR, UNSPACED) or kind == UNSPACED:
                    ngram_count = 1
                else:
                    ngram_count = min(ngram_count + 1, ngrams)
                    output[end] = _SPACE
                    end += 1
                starts[token_count], ngram_counts[token_count] = end, ngram_count
                token_count += ONE

            characters = load_vector(text, index)
            # _CASE_BIT lowercases an ASCII letter, and is already set in a digit.
            store_vector(output, end, characters | _CASE_BIT * (size == 1))
            if size == 1 and kind == LETTER:
                size, space_mask = _scan_ascii_words(characters, emoticon_start - index)
                while space_mask:
                    space_index = np.uint64(end) + count_trailing_zeros(space_mask)
                    ngram_count = min(ngram_count + 1, ngrams)
                    stops[token_count - ONE] = space_index
                    starts[token_count] = space_index + ONE
                    ngram_counts[token_count] = ngram_count
                    token_count += ONE
                    space_mask &= space_mask - ONE
            index += size
            end += size
            stops[token_count - ONE] = end
            last_kind = last_kind if kind == MARK else kind
            is_adjacent, has_joiner = not is_emoticon, False
        review_offsets[review + 1] = sentence_count
    sentence_offsets[sentence_count] = token_count
    return Tokens(
        output[: end + PADDING_BYTES],
        starts[:token_count],
        stops[:token_count],
        ngram_counts[:token_count],
        sentence_offsets,
        review_offsets,
    )
