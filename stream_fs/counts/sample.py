"""A reservoir sample of whole reviews, for the methods that compare reviews pairwise."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatArray, IndexArray, IntArray
from stream_fs.containers.state import State, read_array
from stream_fs.counts.clock import Clock
from stream_fs.counts.eviction import remap_term_ids
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.term_order import TermOrder

_DEFAULT_SIZE = 2_000


class SampledReview(NamedTuple):
    ids: IndexArray
    tf: FloatArray
    weight: float


_EMPTY_REVIEW = SampledReview(np.zeros(0, np.uint32), np.zeros(0), 0.0)


class ReviewSample:
    """Samples the reviews with a non-zero weight uniformly, by Vitter's Algorithm R."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or _DEFAULT_SIZE
        self.reviews: list[SampledReview] = []
        self._seek(0)

    def _seek(self, seen_count: int) -> None:
        """Each review takes one random number, so `seen_count` is the generator's whole state."""
        self.seen_count = seen_count
        self._generator = np.random.Generator(np.random.PCG64(0).advance(seen_count))

    def update(self, encoded: EncodedBatch, weights: FloatArray, clock: Clock) -> None:
        """Put each review into a free slot or, at random, into that of an earlier one.

        Under decay the probability has a lower bound, or the sample's weight would decay to 0.
        """
        indices = np.flatnonzero(weights)
        seen_counts = self.seen_count + np.arange(len(indices))
        max_population = 2 * (clock.half_life_reviews or np.inf)
        populations = np.minimum(seen_counts + 1 - clock.expired_count, max_population)
        draws = self._generator.random(len(indices)) * np.maximum(populations, self.size)
        slots = np.where(seen_counts < self.size, seen_counts, draws.astype(np.int64))
        is_sampled = slots < self.size
        for index, slot in zip(
            indices[is_sampled].tolist(), slots[is_sampled].tolist(), strict=True
        ):
            entries = encoded.entries[encoded.offsets[index] : encoded.offsets[index + 1]]
            review = SampledReview(
                entries["id"].copy(), entries["tf"].copy(), float(weights[index])
            )
            self.reviews[slot : slot + 1] = [review]
        self.seen_count += len(indices)

    def remove_reviews(self, encoded: EncodedBatch, weights: FloatArray) -> None:
        """Remove a sampled copy of each review with a non-zero weight, that of the nearest weight.

        Once the sample is full, the slot stays as an empty review of weight 0.
        """
        slots_by_terms = defaultdict(list)
        for slot, review in enumerate(self.reviews):
            slots_by_terms[np.sort(review.ids).tobytes()].append(slot)
        removed_slots = set()
        for index in np.flatnonzero(weights):
            entries = encoded.entries[encoded.offsets[index] : encoded.offsets[index + 1]]
            if slots := slots_by_terms[np.sort(entries["id"]).tobytes()]:
                tf = entries["tf"][np.argsort(entries["id"])]
                differences = [
                    ((each.tf[np.argsort(each.ids)] != tf).any(), abs(each.weight - weights[index]))
                    for each in map(self.reviews.__getitem__, slots)
                ]
                removed_slots.add(slots.pop(differences.index(min(differences))))
        has_every_review = self.seen_count <= self.size
        for slot in sorted(removed_slots, reverse=True):
            self.reviews[slot : slot + 1] = [] if has_every_review else [_EMPTY_REVIEW]
        if has_every_review:
            self._seek(len(self.reviews))

    def rescale(self, factor: float) -> None:
        self.reviews = [review._replace(weight=review.weight * factor) for review in self.reviews]

    def remap_ids(self, kept_ids: IntArray) -> None:
        """Renumber the terms after an eviction, and remove the evicted ones."""
        for slot, (ids, tf, weight) in enumerate(self.reviews):
            indices, new_ids = remap_term_ids(ids.astype(np.int64), kept_ids)
            self.reviews[slot] = SampledReview(new_ids.astype(np.uint32), tf[indices], weight)

    def merge(self, other: ReviewSample, id_map: IntArray, unit: float) -> None:
        """Draw from two samples of equal size, in proportion to the lengths of their streams."""
        other_reviews = [
            SampledReview(id_map[ids].astype(np.uint32), tf, weight * unit)
            for ids, tf, weight in other.reviews
        ]
        seen_count = self.seen_count + other.seen_count
        generator, size = np.random.default_rng(seen_count), min(self.size, seen_count)
        kept_count = generator.binomial(size, self.seen_count / max(seen_count, 1))
        kept_count = min(max(kept_count, size - len(other_reviews)), len(self.reviews))
        self.reviews = [
            reviews[index]
            for reviews, count in ((self.reviews, kept_count), (other_reviews, size - kept_count))
            for index in np.sort(generator.choice(len(reviews), count, replace=False))
        ]
        self._seek(seen_count)

    def get_packed(self) -> tuple[IndexArray, FloatArray, IntArray, FloatArray]:
        """Return the reviews' concatenated ids and frequencies, their lengths and weights."""
        return (
            np.concatenate([np.zeros(0, np.uint32), *(review.ids for review in self.reviews)]),
            np.concatenate([np.zeros(0), *(review.tf for review in self.reviews)]),
            np.array([len(review.ids) for review in self.reviews], np.int64),
            np.array([review.weight for review in self.reviews], np.float64),
        )

    def get_state(self, order: TermOrder) -> State:
        """Each review's terms are sorted by stored id, since `reviews` has them in word order."""
        ids, tf, lengths, weights = self.get_packed()
        stored_ids = order.stored_ids[ids]
        entries = np.argsort(np.repeat(np.arange(len(lengths)) << 32, lengths) | stored_ids)
        return {
            "seen_count": self.seen_count,
            "term_ids": stored_ids[entries].astype(np.uint32),
            "tf": tf[entries],
            "lengths": lengths,
            "weights": weights,
        }

    def set_state(self, state: State, term_count: int) -> None:
        self._seek(int(state["seen_count"]))
        lengths = read_array(state, "lengths", np.int64, min(self.size, self.seen_count))
        weights = read_array(state, "weights", np.float64, len(lengths))
        offsets = np.cumulative_sum(lengths, include_initial=True).tolist()
        ids = read_array(state, "term_ids", np.uint32, offsets[-1]).copy()
        tf = read_array(state, "tf", np.float64, len(ids)).copy()
        self.reviews = [
            SampledReview(ids[start:stop], tf[start:stop], weight)
            for (start, stop), weight in zip(pairwise(offsets), weights.tolist(), strict=True)
        ]
        has_duplicates = any(len(set(each.ids.tolist())) < len(each.ids) for each in self.reviews)
        if has_duplicates or (ids >= term_count).any():
            raise ValueError("a sampled review has a duplicate or unknown term id")
