"""Statistics of the selected terms, including the rating that each is most associated with."""

from typing import NamedTuple

import numpy as np

from stream_fs.estimators.selector import TermSelector
from stream_fs.scale import Rating
from stream_fs.scores.stats import safe_divide
from stream_fs.selection.snapshot import Snapshot


class TermProfile(NamedTuple):
    """The statistics of one selected term. The field names are the keys of `terms --json`.

    Attributes
    ----------
    counts, mean
        The number of reviews that contain the term, by rating, and their mean scale position;
        `mean` is None for labels.
    rating, strength
        The rating whose count most exceeds its expected value, and the excess in standard errors.
    shares
        For each rating, the fraction of its reviews that contain the term.
    """

    term: str
    ranking: str
    score: float
    counts: list[float]
    mean: float | None
    rating: Rating | None
    strength: float
    shares: list[float]


def ensure_snapshot(selector: TermSelector) -> Snapshot:
    """Return the latest snapshot. Refresh `selector`, in memory only, if it has none yet."""
    return selector.refresh() if selector.snapshot is None else selector.snapshot


def get_count_name(selector: TermSelector) -> str:
    """Return the heading for the counts. Under decay they are no numbers of reviews."""
    return "reviews" if selector.half_life is None else "weight"


def format_total(selector: TermSelector, counts: list[float]) -> str:
    """Return the sum of `counts`, with a decimal if it has decayed."""
    return format(sum(counts), ",.0f" if selector.half_life is None else ",.1f")


def compute_profiles(selector: TermSelector, limit: int | None = None) -> list[TermProfile]:
    """Return the profiles of the first `limit` selected terms, in selection order."""
    snapshot, scale, table = (
        ensure_snapshot(selector),
        selector.config.scale,
        selector.engine.selections[0].table,
    )
    counts = table.get_counts(table.vocabulary.get_ids(snapshot.terms[:limit])).T
    df, class_totals = counts.sum(axis=1, keepdims=True), table.totals[:-1]
    prior = class_totals / (class_totals.sum() or 1)
    z_scores = safe_divide(counts - df * prior, np.sqrt(df * prior * (1 - prior)))
    rows = zip(snapshot.terms, snapshot.rankings, snapshot.scores, counts, z_scores, strict=False)
    return [
        TermProfile(
            term,
            ranking,
            score,
            term_counts.tolist(),
            float(scale.positions @ term_counts / term_counts.sum())
            if scale.ordered and term_counts.any()
            else None,
            scale.ratings[term_z_scores.argmax()] if term_z_scores.max() > 0 else None,
            float(term_z_scores.max()),
            safe_divide(term_counts, class_totals).tolist(),
        )
        for term, ranking, score, term_counts, term_z_scores in rows
    ]


def group_by_rating(selector: TermSelector, limit: int) -> dict[Rating | None, list[TermProfile]]:
    """Return each rating's `limit` strongest terms. The key None has terms without a rating."""
    groups: dict[Rating | None, list[TermProfile]] = {
        rating: [] for rating in (*selector.config.scale.ratings, None)
    }
    for profile in sorted(compute_profiles(selector), key=lambda profile: -profile.strength):
        if len(groups[profile.rating]) < limit:
            groups[profile.rating].append(profile)
    return groups
