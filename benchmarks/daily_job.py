"""Measure `learn` on overlapping exports, and on files that are sorted by rating."""

import contextlib
import hashlib
import io
import json
import random

import numpy as np
import pandas as pd
from harness import (
    compute_macro_mae,
    create_temporary_directory,
    load_corpora,
    parse_arguments,
    print_row,
    print_table_header,
    read_json_lines,
)

import stream_fs as sfs
from stream_fs import cli

EXPORT_COUNT = 10
MIXED_ORDER_COUNT = 3
COLUMN_SETS = {"ids": ["review_id", "date"], "times": ["date"], "neither": []}


def learn_frame(frame, directory):
    """Overwrite one export with `frame`, learn it, and return the summary."""
    frame.to_csv(path := directory / "export.csv", index=False)
    stdout = io.StringIO()
    with (
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        cli.main(["learn", str(path), "--model", str(directory / "model.sfs"), "--json"])
    return json.loads(stdout.getvalue())


def count_learned_reviews(exports):
    with create_temporary_directory() as directory:
        return [learn_frame(export[::-1], directory) for export in exports][-1]["reviews"]


def report_overlaps(name, frame):
    """The corpora have no ids, so each review gets a simulated one."""
    frame["review_id"] = [hashlib.sha1(str(row).encode()).hexdigest() for row in range(len(frame))]
    bounds = np.linspace(0, len(frame), EXPORT_COUNT + 1).astype(int)
    overlapping = [slice(bounds[max(i - 3, 0)], bounds[i]) for i in range(1, len(bounds))]
    schedules = {
        "overlapping": overlapping,
        "overlapping, in random order": random.Random(0).sample(overlapping, EXPORT_COUNT),
        "disjoint": list(map(slice, bounds, bounds[1:], strict=False)),
    }
    title = f"{name}: reviews learned from {EXPORT_COUNT} exports, less the true {len(frame):,}"
    print_table_header(title, "exports have", *schedules)
    for label, columns in COLUMN_SETS.items():
        table = frame.filter(["text", "rating", *columns])
        errors = (
            count_learned_reviews(table[rows] for rows in schedule) - len(frame)
            for schedule in schedules.values()
        )
        print_row(label, *(f"{error:+,} ({error / len(frame):+.3%})" for error in errors))


def compute_holdout_error(rows, holdout):
    with create_temporary_directory() as directory:
        learn_frame(rows, directory)
        predicted = sfs.load(directory / "model.sfs").predict_many(holdout.text)
    return compute_macro_mae(holdout.rating, predicted)


def report_sorted_files(corpora):
    columns = "corpus", "mixed", "ascending", "descending", "sorted after a quarter"
    print_table_header("Macro MAE on every fifth review, after a file of the others", *columns)
    for name, texts, ratings in corpora:
        frame = pd.DataFrame({"text": texts, "rating": ratings})
        holdout, rows = frame[::5], frame.drop(frame.index[::5])
        mixed = [rows.sample(frac=1, random_state=seed) for seed in range(MIXED_ORDER_COUNT)]
        mixed_error = np.mean([compute_holdout_error(each, holdout) for each in mixed])
        head, tail = mixed[0][: len(rows) // 4], mixed[0][len(rows) // 4 :]
        orders = (
            rows.sort_values("rating", kind="stable"),
            rows.sort_values("rating", kind="stable", ascending=False),
            pd.concat([head, tail.sort_values("rating", kind="stable")]),
        )
        ratios = (compute_holdout_error(order, holdout) / mixed_error for order in orders)
        print_row(name, f"{mixed_error:.3f}", *(f"{ratio - 1:+.1%}" for ratio in ratios))


if __name__ == "__main__":
    options = parse_arguments(__doc__, ("snapchat", "threads", "clothing", "tablets", "films_zh"))
    name, texts, ratings = next(load_corpora(options))
    frame = pd.DataFrame({"text": texts, "rating": ratings})
    frame["date"] = pd.date_range("2024-01-01", periods=len(frame), freq="61s")
    if options.data:
        rows = read_json_lines(options.data / "reviews" / f"{name}.jsonl.gz")[: options.reviews]
        frame["date"] = [row.get("date") for row in rows]
    report_overlaps(name, frame)
    report_sorted_files(load_corpora(options))
