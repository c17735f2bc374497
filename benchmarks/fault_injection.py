"""Interrupt `learn` with seeded faults, restart it, and account for every simulated review.

Each review has a word of its own. A rated review must have the count 1 in the final model, an
unrated one must be among the predictions, and an invalid one among the rejects.
"""

import csv
import io
import json
import os
import random
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from fault_targets import FileFeed, LearnProcess, PipeFeed, TopicFeed
from harness import create_temporary_directory, parse_arguments, print_row, print_table_header

import stream_fs as sfs

REVIEW_COUNT = 2_000
# Each source's feed, and whether its records are CSV.
SOURCES = {
    "JSON Lines files": (FileFeed, False),
    "CSV files": (FileFeed, True),
    "JSON Lines on standard input": (PipeFeed, False),
    "CSV on standard input": (PipeFeed, True),
    "Kafka": (TopicFeed, False),
}
FAULTS = ("signal", "early signal", "kill", "closed pipes", "stalled reader", "full disk")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EXPECTED_STATUSES = {0, 1, -signal.SIGKILL}.union(*((-each, 128 + each) for each in STOP_SIGNALS))
FAILURES = ("lost", "learned twice", "tracebacks", "hangs or crashes")
MARKERS = ["zq" + "".join(chr(97 + int(digit)) for digit in f"{i:04}") for i in range(REVIEW_COUNT)]


def encode_record(text, rating, is_csv):
    if not is_csv:
        return json.dumps({"text": text, "rating": rating}, ensure_ascii=False).encode() + b"\n"
    csv.writer(buffer := io.StringIO()).writerow([text, rating])
    return buffer.getvalue().encode()


def create_invalid_record(text, is_csv, generator):
    valid = encode_record(text, 3, is_csv)
    records = [encode_record(text, 77, is_csv), encode_record(f"{text} {'x' * 10_001}", 3, is_csv)]
    if not is_csv:
        deep_field = b', "deep": ' + b"[" * 20_000 + b"]" * 20_000
        records += [
            valid[:-4] + b"\n",
            b"[" + valid[:-1] + b"]\n",
            valid[:-2] + deep_field + b"}\n",
        ]
    return generator.choices(records, [20, 1, 20, 20, 1][: len(records)])[0]


def create_records(is_csv, generator):
    """Return each record's kind, and its bytes."""
    kinds = generator.choices(["rated", "unrated", "invalid"], [80, 17, 3], k=REVIEW_COUNT)
    records = []
    for kind, marker, (text, rating) in zip(
        kinds, MARKERS, sfs.simulated_reviews(REVIEW_COUNT), strict=True
    ):
        text = marker + generator.choice([" ", " café, ", "\n", ' "très" ']) + text
        if kind == "invalid":
            records.append(create_invalid_record(text, is_csv, generator))
        else:
            records.append(encode_record(text, rating if kind == "rated" else None, is_csv))
    return kinds, records


def inject_fault(process, fault, generator):
    """Apply `fault` at a random time, and then make the process stop."""
    if fault == "early signal":
        process.run_until(generator.uniform(0.1, 1.5))
    else:
        process.run_until(60, lambda: b"Reading" in process.stderr)
        process.run_until(generator.uniform(0, 0.3))
    if fault == "closed pipes":
        process.close_pipes()
    elif fault == "stalled reader":
        process.is_reading = False
    elif fault == "full disk":
        process.limit_file_size(generator.choice([0, 100, 3_000, 20_000]))
    process.run_until(generator.choice([0, 0.1, 0.6]))
    if fault == "full disk" and generator.random() < 0.5:
        process.limit_file_size()
        process.run_until(0.6)
    process.is_feeding = generator.random() < 0.8
    process.send_signal(signal.SIGKILL if fault == "kill" else generator.choice(STOP_SIGNALS))
    process.run_until(0.5)
    process.limit_file_size()


def load_counts(model_path):
    if not model_path.exists():
        return [0] * REVIEW_COUNT
    selector = sfs.load(model_path).selector
    return [sum(selector.counts(marker)) for marker in MARKERS]


def find_markers(content):
    return set(re.findall("zq[a-j]{4}", content.decode(errors="replace")))


def run_trial(seed):
    """Run one stream to its end, through one to three faults. Return its source and its totals."""
    generator, source = random.Random(seed), list(SOURCES)[seed % len(SOURCES)]
    feed_type, is_csv = SOURCES[source]
    kinds, records = create_records(is_csv, generator)
    faults = generator.choices(FAULTS, k=generator.randint(1, 3))
    totals = Counter({"streams": 1, "faults": len(faults)})
    header, printed, exempt_indices = b"text,rating\r\n" * is_csv, bytearray(), set()
    with (
        create_temporary_directory() as directory,
        closing(feed_type(directory, header, records, random.Random(seed))) as feed,
    ):
        model_path, logs = directory / "model.sfs", [directory / "rejects", directory / "predicted"]
        # Deduplication would hide a review that is read twice.
        arguments = ["--model", model_path, "--rejects", logs[0], "--keep-duplicates"]
        if feed_type is FileFeed:
            arguments += ["--checkpoint-every", "40", "--changes", "-"]
        else:
            arguments += ["--checkpoint-every", generator.choice(["50", "400", "100000"])]
            arguments += ["--predictions", generator.choice(["-", "-", logs[1]])]
        for fault in [*faults, None]:
            if fault is None:
                feed.finish_input()
            process = LearnProcess(feed, arguments)
            if fault is not None:
                inject_fault(process, fault, generator)
            status = process.wait_for_exit()
            printed += process.stdout
            totals["tracebacks"] += b"Traceback" in process.stderr
            totals["hangs or crashes"] += status not in (EXPECTED_STATUSES if fault else {0})
            if fault == "kill" and feed_type is PipeFeed:
                saved_indices = [i for i, count in enumerate(load_counts(model_path)) if count]
                start = max(saved_indices, default=-1) + 1
                exempt_indices.update(range(start, feed.count_consumed_records()))
        counts = load_counts(model_path)
        rejected, predicted = (path.read_bytes() if path.exists() else b"" for path in logs)
    logged = {"invalid": find_markers(rejected), "unrated": find_markers(predicted + printed)}
    if feed_type is FileFeed:  # it only counts the unrated rows
        logged["unrated"] = set(MARKERS)
    for index, (kind, marker, count) in enumerate(zip(kinds, MARKERS, counts, strict=True)):
        totals["learned twice"] += count > (kind == "rated")
        if not (count if kind == "rated" else marker in logged[kind]):
            totals["lost to a kill" if index in exempt_indices else "lost"] += 1
    if failures := {name: totals[name] for name in FAILURES if totals[name]}:
        print(f"Seed {seed}, {source}, after {', '.join(faults)}: {failures}", flush=True)
    return source, totals


if __name__ == "__main__":
    options = parse_arguments(__doc__, run_count=200)
    results = {source: Counter() for source in SOURCES}
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        for source, totals in executor.map(run_trial, range(max(options.runs, len(SOURCES)))):
            results[source] += totals
    columns = ("streams", "faults", *FAILURES, "lost to a kill")
    print_table_header(f"Streams of {REVIEW_COUNT:,} simulated reviews", "source", *columns)
    for source, totals in results.items():
        print_row(source, *(f"{totals[column]:,}" for column in columns))
    if any(totals[name] for totals in results.values() for name in FAILURES):
        raise SystemExit("a guarantee does not hold")
