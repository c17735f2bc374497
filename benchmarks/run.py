"""Run every benchmark, each in a separate process."""

import subprocess
import sys
from pathlib import Path

from harness import parse_arguments

BENCHMARKS = (
    "speed",
    "accuracy",
    "online_refresh",
    "resource_usage",
    "interruption",
    "fault_injection",
    "command_line",
    "interfaces",
    "file_reading",
    "daily_job",
    "rating_order",
    "new_terms",
    "eviction_and_decay",
    "scale_out",
    "method_comparison",
    "paper_baccianella",
    "paper_zhou",
    "paper_wang",
)

if __name__ == "__main__":
    parse_arguments(__doc__)
    for name in BENCHMARKS:
        print(f"\n# {name}", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        if subprocess.run([sys.executable, script, *sys.argv[1:]], check=False).returncode:
            raise SystemExit(f"{script.name} failed")
