"""Measure read speed by format, and peak memory by file size."""

import sys
from functools import partial

import pandas as pd
from harness import (
    CORPORA,
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    measure_peak_megabytes,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs

READ_SCRIPT = "import sys, stream_fs\nfor _ in stream_fs.read_reviews(sys.argv[1]).batches(): pass"
# Each format's writer, and pandas' reader as the baseline.
FORMATS = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "json": (lambda frame, path: frame.to_json(path, orient="records"), pd.read_json),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (
        lambda frame, path: frame.replace(r"[\x00-\x1f=]", " ", regex=True).to_excel(path),
        pd.read_excel,
    ),
}


def count_reviews(path):
    return sum(len(texts) for texts, _ in sfs.read_reviews(path).batches())


def report_csv_speed(corpora, directory, run_count):
    print_table_header(
        "CSV, against pandas.read_csv", "corpus", "MB", "reviews per second", "speed"
    )
    for name, frame in corpora.items():
        frame.to_csv(path := directory / "reviews.csv", index=False)
        jobs = {"stream_fs": partial(count_reviews, path), "baseline": partial(pd.read_csv, path)}
        reader_seconds, pandas_seconds = measure_median_seconds(jobs, 5 * run_count).values()
        print_row(
            name,
            f"{path.stat().st_size / 1e6:.0f}",
            f"{len(frame) / reader_seconds:,.0f}",
            f"{pandas_seconds / reader_seconds:.2f}×",
        )


def report_read_speed(frame, directory, run_count):
    print_table_header(
        "read_reviews, against pandas loading the entire file",
        "format",
        "reviews per second",
        "speed",
    )
    for file_format, (write_frame, read_with_pandas) in list(FORMATS.items())[1:]:
        write_frame(frame, path := directory / f"reviews.{file_format}")
        jobs = {
            "stream_fs": partial(count_reviews, path),
            "baseline": partial(read_with_pandas, path),
        }
        reader_seconds, pandas_seconds = measure_median_seconds(jobs, run_count).values()
        print_row(
            file_format,
            f"{len(frame) / reader_seconds:,.0f}",
            f"{pandas_seconds / reader_seconds:.2f}×",
        )


def report_peak_memory(frame, directory):
    print_table_header("Peak MB", "job", "3 repetitions", "30 repetitions")
    peaks = []
    for repeat_count in (3, 30):
        pd.concat([frame] * repeat_count).to_csv(path := directory / "repeated.csv", index=False)
        peaks.append(measure_peak_megabytes(path, command=(sys.executable, "-c", READ_SCRIPT)))
    print_row("`read_reviews`, csv", *(f"{peak:.0f}" for peak in peaks))
    for file_format, is_sorted in (("csv", False), ("jsonl", False), ("csv", True)):
        peaks = []
        path = directory / f"repeated.{file_format}"
        model_path = directory / "repeated.sfs"
        for repeat_count in (3, 30):
            repeated_frame = pd.concat([frame] * repeat_count)
            FORMATS[file_format][0](
                repeated_frame.sort_values("rating") if is_sorted else repeated_frame, path
            )
            model_path.unlink(missing_ok=True)
            peaks.append(
                measure_peak_megabytes("learn", path, "--model", model_path, "--keep-duplicates")
            )
        print_row(
            f"`learn`, {file_format}" + ", sorted by rating" * is_sorted,
            *(f"{peak:.0f}" for peak in peaks),
        )


if __name__ == "__main__":
    # The first corpus is measured in every table, and the others only as CSV.
    corpus_names = dict.fromkeys(["clothing", *CORPORA, "titles"])
    options = parse_arguments(__doc__, corpus_names=list(corpus_names), run_count=3)
    corpora = {
        name: pd.DataFrame({"text": texts, "rating": ratings})
        for name, texts, ratings in load_corpora(options)
    }
    name, frame = next(iter(corpora.items()))
    with create_temporary_directory() as directory:
        repeated = {f"{name}, 5 repetitions": pd.concat([frame] * 5)}
        report_csv_speed(corpora | repeated, directory, options.runs)
        print(f"\n{name}, {len(frame):,} reviews")
        report_read_speed(frame, directory, options.runs)
        report_peak_memory(frame, directory)
