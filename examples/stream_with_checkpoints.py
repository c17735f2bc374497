"""Learn a simulated stream in batches, print selection changes, and resume from checkpoints."""

import tempfile
from itertools import islice
from pathlib import Path

import stream_fs as sfs


def print_changes(snapshot):
    if snapshot.added:
        print(f"{snapshot.n_reviews:>6}   added: {' '.join(snapshot.added)}")
    if snapshot.dropped:
        print(f"{'':>6} dropped: {' '.join(snapshot.dropped)}")


model = sfs.ReviewRater(k=8, refresh_every=2_000, on_refresh=print_changes)
stream = sfs.simulated_reviews(20_000)

with tempfile.TemporaryDirectory() as directory:
    path = Path(directory) / "reviews.sfs"
    while batch := list(islice(stream, 5_000)):
        model.learn_many(*zip(*batch, strict=True))
        sfs.save(model, path)
        model = sfs.load(path)  # as a restarted service would
        model.on_refresh = print_changes  # functions are not stored

print(model.evaluation)
