"""Count the words of raw texts, up to a threshold."""

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import ByteArray, kernel
from stream_fs.text.joined import JoinedTexts, find_review_stops, join_encoded
from stream_fs.text.scanner import CHARACTER_KINDS, DIGIT, UNSPACED, decode_utf8

# In scripts without spaces, a word is about two ideographs or kana, or four other letters.
_WORD_UNITS, _IDEOGRAPH_UNITS = 4, 2
_FIRST_IDEOGRAPH = 0x3000


def find_long_texts(encoded: list[bytes], min_word_count: int) -> NDArray[np.bool_]:
    """Return which texts have `min_word_count` space-separated parts with a letter or digit."""
    joined = join_encoded(encoded)
    return _compare_word_counts(joined, len(encoded), min_word_count, CHARACTER_KINDS).view(bool)


@kernel
def _compare_word_counts(
    joined: JoinedTexts, text_count: int, min_word_count: int, kinds: ByteArray
) -> ByteArray:
    text, is_long, index = np.frombuffer(joined, np.uint8), np.zeros(text_count, np.uint8), 0
    for row, stop in enumerate(find_review_stops(text, text_count)):
        remaining_units, is_in_word = _WORD_UNITS * min_word_count, False
        while index < stop and remaining_units > 0:
            code_point, size = decode_utf8(text, index)
            kind, index = kinds[np.uint64(code_point)], index + size
            if kind == UNSPACED:
                remaining_units -= _IDEOGRAPH_UNITS if code_point >= _FIRST_IDEOGRAPH else 1
            is_letter = kind >= DIGIT
            remaining_units -= _WORD_UNITS * (is_letter & ~is_in_word)
            is_space = (code_point <= 0x20) | (code_point == 0xA0) | (kind == UNSPACED)
            is_in_word = (is_in_word | is_letter) & ~is_space
        is_long[row], index = remaining_units <= 0, stop + 1
    return is_long
