"""The `oloproof` process. A program that runs a command in its own process calls `cli.main`."""

import atexit
import gc
import os
import sys


def run() -> None:
    """Run the command line, and spare a short command the work of freeing its modules."""
    gc.disable()  # The imports leave nothing to collect.
    codes: list[int] = []
    atexit.register(_exit_at_once, codes)  # It is the first to be registered, and so runs last.
    from oloproof.cli import main

    gc.freeze()
    gc.enable()
    try:
        main()
    except SystemExit as ending:
        codes += [ending.code] if isinstance(ending.code, int) else []
        raise


def _exit_at_once(codes: list[int]) -> None:
    """After any other kind of ending, or if output cannot be written, Python exits as usual."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):
        return
    for code in codes:
        os._exit(code)


if __name__ == "__main__":
    run()
