"""What a column's name says about its role."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from stream_fs.io.inference import vocabulary
from stream_fs.io.records import MAX_NAME_LENGTH

NO_MATCH, WEAK_MATCH, PARTIAL_MATCH, FULL_MATCH = range(4)
# Chinese, Japanese and Korean names have no spaces, and words of one or two characters.
_MIN_CJK_CHARACTER = "\u3040"
_MIN_STEM_LENGTH = 3


def _fold_text(text: str) -> str:
    """Return `text` case-folded and without accents."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", unaccented)


def create_word_set(words: str) -> frozenset[str]:
    return frozenset(_fold_text(words).split())


_TEXT, _WEAK_TEXT = create_word_set(vocabulary.TEXT), create_word_set(vocabulary.WEAK_TEXT)
_RATING = create_word_set(vocabulary.RATING)
_WEAK_RATING = create_word_set(vocabulary.WEAK_RATING)
_TITLE, _SECTION = create_word_set(vocabulary.TITLE), create_word_set(vocabulary.SECTION)
_OVERALL, _OWNED = create_word_set(vocabulary.OVERALL), create_word_set(vocabulary.OWNED)
_NEUTRAL = create_word_set(vocabulary.NEUTRAL) | _OWNED | _OVERALL
_REPLY, _PRODUCT = create_word_set(vocabulary.REPLY), create_word_set(vocabulary.PRODUCT)
_EXCLUDED, _WORK = create_word_set(vocabulary.EXCLUDED) | _REPLY, create_word_set(vocabulary.WORK)
_AMBIGUOUS = create_word_set(vocabulary.AMBIGUOUS)
_STAR_COUNT = create_word_set(vocabulary.STAR_COUNT)
_IDENTIFIER = create_word_set(vocabulary.IDENTIFIER)
_KNOWN = _TEXT.union(
    _WEAK_TEXT, _RATING, _WEAK_RATING, _TITLE, _SECTION, _NEUTRAL, _PRODUCT, _EXCLUDED, _WORK
)
# A name of this many words is a survey's question, in which a word such as "like" means nothing.
_MIN_QUESTION_LENGTH = 5


class NameMatch(NamedTuple):
    """How well a name matches each role, and what else it indicates.

    A match is full if the name has no other words of consequence, and partial if it has.

    Attributes
    ----------
    is_section
        Whether it names one side of a review, as "pros" and "cons" do.
    is_owned, is_product
        Whether it says that the column belongs to the review, or to the product.
    is_excluded
        Whether it names something that is neither a text nor a rating, such as a count.
    """

    words: frozenset[str]
    text: int = NO_MATCH
    rating: int = NO_MATCH
    title: int = NO_MATCH
    is_section: bool = False
    is_excluded: bool = False

    @property
    def is_owned(self) -> bool:
        return not self.words.isdisjoint(_OWNED)

    @property
    def is_product(self) -> bool:
        return not self.words.isdisjoint(_PRODUCT)

    @property
    def is_overall(self) -> bool:
        return not self.words.isdisjoint(_OVERALL)

    @property
    def is_reply(self) -> bool:
        return not self.words.isdisjoint(_REPLY)

    @property
    def is_identifier(self) -> bool:
        return not self.words.isdisjoint(_IDENTIFIER)

    @property
    def needs_values(self) -> bool:
        """Whether the name alone is too little evidence, as "liked" is but "liked text" is not."""
        return bool(self.words & _AMBIGUOUS) and self.words.isdisjoint(_TEXT | _RATING - _AMBIGUOUS)

    @property
    def is_work(self) -> bool:
        return not self.words.isdisjoint(_WORK)


def match_name(name: str) -> NameMatch:
    """Match a column name such as "reviewText", "star_rating" or "Bewertungstext".

    >>> match_name("reviewText").text == FULL_MATCH, match_name("replyContent").is_excluded
    (True, True)
    >>> match_name("service rating").rating == PARTIAL_MATCH
    True
    """
    return _match_short_name(name[:MAX_NAME_LENGTH])


@lru_cache(maxsize=4_096)
def _match_short_name(name: str) -> NameMatch:
    words = frozenset(split_name(name, _KNOWN))
    is_question = len(name.split()) >= _MIN_QUESTION_LENGTH or name.rstrip().endswith("?")
    is_section = bool(words & _SECTION) or (is_question and "like" in words)
    if "star" in words and words <= _STAR_COUNT:
        return NameMatch(words, rating=PARTIAL_MATCH if words & _EXCLUDED else FULL_MATCH)
    if words & _EXCLUDED and not is_question:
        return NameMatch(words, is_excluded=True)

    def match_role(role_words: frozenset[str], allowed_words: frozenset[str] = frozenset()) -> int:
        if not words & role_words:
            return NO_MATCH
        return FULL_MATCH if words <= role_words | allowed_words | _NEUTRAL else PARTIAL_MATCH

    rating = match_role(_RATING) or WEAK_MATCH * bool(words & _WEAK_RATING)
    if is_question:
        text = WEAK_MATCH + bool(words & _TEXT)
        return NameMatch(words, text, PARTIAL_MATCH * bool(rating), is_section=is_section)
    if words & _PRODUCT and not words & _TEXT - {"text", "content"}:
        return NameMatch(words, rating=rating, is_excluded=not rating)
    if title := match_role(_TITLE, _TEXT):
        return NameMatch(words, title=title)
    if words & _RATING - _TEXT - _WEAK_TEXT and not words & _TEXT - _OWNED - _RATING:
        return NameMatch(words, rating=rating)
    text = match_role(_TEXT, _PRODUCT | _WEAK_TEXT) or WEAK_MATCH * bool(words & _WEAK_TEXT)
    return NameMatch(words, text, rating, is_section=is_section)


def is_review_list_name(name: str) -> bool:
    """Return whether `name` is like "reviews" or "customer_reviews", and not like "comments"."""
    match = match_name(name)
    return match.text == FULL_MATCH and bool(match.words & _OWNED & _TEXT)


@lru_cache(maxsize=4_096)
def split_name(name: str, known_words: frozenset[str]) -> tuple[str, ...]:
    """Return the folded words of `name`, with compounds of `known_words` split."""
    # MongoDB and DynamoDB wrap a value in a field for its type, such as "$numberInt" or "N".
    spaced_name = re.sub(r"\.(?:\$\w+|[NS]$)|(?<=[a-z])(?=[A-Z])", " ", name[:200])
    tokens = re.findall(r"[^\W_]+", _fold_text(spaced_name))
    return tuple(word for token in tokens for word in _split_compound(token, known_words))


def _split_compound(word: str, known_words: frozenset[str]) -> list[str]:
    """Split `word` into known words in the singular, or else return it unchanged."""
    if word[0] >= _MIN_CJK_CHARACTER:
        head = next((word[:n] for n in (4, 3, 2) if word[:n] in known_words), word[0])
        tail = word[len(head) :]
        return [head, *(_split_compound(tail, known_words) if tail else ())]
    for index in range(len(word), _MIN_STEM_LENGTH - 1, -1):
        parts = [_strip_plural(part, known_words) for part in (word[:index], word[index:]) if part]
        if known_words.issuperset(parts) and len(parts[-1]) > 1:
            return parts
    return [word]


def _strip_plural(word: str, known_words: frozenset[str]) -> str:
    stems = (word, word.removesuffix("s"), word.removesuffix("en"))
    return next((stem for stem in stems if stem in known_words), word)


def find_name_indices(names: list[str], target: str) -> list[int]:
    """Return the indices of `target` in `names`; failing that, ignore case and outer whitespace."""
    folded_target = target.strip().casefold()
    return [index for index, name in enumerate(names) if name == target] or [
        index for index, name in enumerate(names) if name.strip().casefold() == folded_target
    ]
