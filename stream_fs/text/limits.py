"""Size limits of a review and a term. Without them, `max_terms` would not bound memory."""

from stream_fs.compiled.jit import ByteArray
from stream_fs.errors import InputError, quote_value
from stream_fs.text.spans import SpanArray, unpack_strings

MAX_REVIEW_SIZE = 1_000_000
MAX_TERM_LENGTH = 10_000


def validate_review_size(size: int, unit: str) -> None:
    """Raise `InputError` if `size` exceeds `MAX_REVIEW_SIZE`. `unit` is "characters" or "terms"."""
    if size > MAX_REVIEW_SIZE:
        raise InputError(f"a review can have at most {MAX_REVIEW_SIZE:,} {unit}; got {size:,}")


def validate_term_lengths(text: ByteArray, terms: SpanArray) -> None:
    """Raise `InputError` if a term has more than `MAX_TERM` characters."""
    long_terms = terms[terms["stop"] - terms["start"] > MAX_TERM_LENGTH]
    for term in unpack_strings(text, long_terms["start"], long_terms["stop"]):
        if len(term) > MAX_TERM_LENGTH:
            raise InputError(
                f"a term can have at most {MAX_TERM_LENGTH:,} characters; "
                f"{quote_value(term)} has {len(term):,}"
            )
