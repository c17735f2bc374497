"""Run code in a subprocess with limits on its memory and its CPU time.

The limits guard against unbounded growth; they do not measure speed. The memory limit is
`RLIMIT_DATA`, which counts the heap but not shared libraries or mapped files.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import stream_fs as sfs

requires_resource_limits = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux applies RLIMIT_DATA to every allocation"
)
_PRELUDE = """\
import resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, ({cpu_seconds}, {cpu_seconds}))
resource.setrlimit(resource.RLIMIT_DATA, ({memory_bytes}, {memory_bytes}))
import stream_fs as sfs
"""
# A thread pool reserves memory for each core, and Arrow's default allocator reserves 1 GB.
_ENVIRONMENT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHON_CPU_COUNT": "2",
    "PYTHONPATH": str(Path(sfs.__file__).parents[1]),
}


def run_limited_code(code, memory_mb=600, cpu_seconds=180, expected_status=0):
    """Run `code` with `sfs` imported, assert its exit status, and return stdout and stderr."""
    prelude = _PRELUDE.format(memory_bytes=memory_mb << 20, cpu_seconds=cpu_seconds)
    result = subprocess.run(
        [sys.executable, "-c", prelude + code],
        env=os.environ | _ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == expected_status, f"{result.returncode}: {result.stderr[-2_000:]}"
    for sign_of_crash in ("Traceback", "MemoryError", "panicked"):
        assert sign_of_crash not in result.stderr, result.stderr[-2_000:]
    return result.stdout, result.stderr


def run_limited_command(command_line, **options):
    """Run `stream-fs` with the arguments in `command_line`, like `run_limited_code`."""
    code = f"from stream_fs import cli; cli.main({command_line.split()!r})"
    return run_limited_code(code, **options)
