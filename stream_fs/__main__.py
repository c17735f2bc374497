"""The entry point of `stream-fs` and of `python -m stream_fs`."""

import signal
import sys

lazy from stream_fs import cli


def run_program() -> None:
    """Run the command line. A `KeyboardInterrupt` within an import would print a traceback."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    main = cli.main
    if sys.argv[1:2] != ["learn"]:  # it installs its own handler, after its imports
        signal.signal(signal.SIGINT, handler)
    main()


if __name__ == "__main__":
    run_program()
