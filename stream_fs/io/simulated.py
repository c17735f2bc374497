"""A seeded, simulated review stream whose vocabulary shifts halfway."""

import random
from collections.abc import Iterator

_RATING_WEIGHTS = (12, 10, 16, 26, 36)
# Opinions by rating, from 1 to 5.
_GENERIC_OPINIONS = (
    ("terrible", "useless"),
    ("disappointing", "mediocre"),
    ("okay", "average"),
    ("good", "decent"),
    ("excellent", "perfect"),
)
_HEADPHONE_OPINIONS = (
    ("crackling", "silent", "distorted", "snapped"),
    ("tinny", "muffled", "pinching", "laggy"),
    ("flat", "bulky", "listenable", "boomy"),
    ("clear", "comfy", "punchy", "balanced"),
    ("immersive", "crisp", "weightless", "spacious"),
)
_COFFEE_MAKER_OPINIONS = (
    ("leaking", "burnt", "mouldy"),
    ("watery", "lukewarm", "clogged"),
    ("drinkable", "slowish", "fiddly"),
    ("smooth", "hot", "quick"),
    ("aromatic", "velvety", "delicious"),
)
_SUBJECTS = ("it is", "mine was", "this one seems", "overall", "after a week it was", "I find it")
_NEUTRAL_SENTENCES = (
    "Bought it for my sister",
    "It came on a Tuesday",
    "I use it every morning",
    "The box had a manual",
    "This is my second order",
    "We keep it at the office",
)


def simulated_reviews(n: int = 20_000, seed: int = 0) -> Iterator[tuple[str, int]]:
    """Yield simulated (text, rating) pairs on the scale 1 to 5.

    The first half is about headphones and the second about coffee makers, so the predictive terms
    change.

    Parameters
    ----------
    n
        The number of reviews.
    seed
        The random seed. The same `n` and `seed` give the same stream.

    Examples
    --------
    >>> [rating for _, rating in simulated_reviews(3)]
    [5, 3, 5]
    """
    rng = random.Random(seed)
    for index in range(n):
        product_opinions = _HEADPHONE_OPINIONS if index < n // 2 else _COFFEE_MAKER_OPINIONS
        rating = rng.choices(range(1, 6), _RATING_WEIGHTS)[0]
        sentences = rng.sample(_NEUTRAL_SENTENCES, rng.randint(0, 2))
        for _ in range(rng.randint(2, 5)):
            sentence_rating = min(max(round(rng.gauss(rating, 0.7)), 1), 5)
            opinions = _GENERIC_OPINIONS if rng.random() < 0.25 else product_opinions
            sentence = f"{rng.choice(_SUBJECTS)} {rng.choice(opinions[sentence_rating - 1])}"
            sentences.append(sentence.capitalize())
        rng.shuffle(sentences)
        yield ". ".join(sentences) + ".", rating
