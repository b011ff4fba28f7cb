"""Run a command twice in one process, and print the times of each run and its database calls."""

import json
import sys
import time
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from interplex import cli

CALLS = "datasets save pull drop add_layer write results record fits query backup restore refresh"
command, in_database, in_client, depth = cli.main, 0.0, 0.0, 0


def timed(call):
    def run(*arguments, **options):
        global in_database, in_client, depth
        start, used, depth = time.perf_counter(), time.process_time(), depth + 1
        try:
            return call(*arguments, **options)
        finally:
            depth -= 1
            in_database += 0 if depth else time.perf_counter() - start
            in_client += 0 if depth else time.process_time() - used

    return run


def twice():
    from interplex.database import Database

    for name in CALLS.split():
        setattr(Database, name, timed(getattr(Database, name)))
    if sys.argv[1] == "report":
        from interplex import reporting

        reporting.read_contents = timed(reporting.read_contents)
    with redirect_stdout(StringIO()):
        command(standalone_mode=False)
        status = Path("/proc/self/status").read_text()
        first, client, start = in_database, in_client, time.perf_counter()
        # A second drop finds nothing, and computes as little as the first.
        with suppress(*[Exception] * (sys.argv[1] == "drop")):
            command(standalone_mode=False)
    again, peak = time.perf_counter() - start, int(status.split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps([first, client, again, again - (in_database - first), peak]))


if __name__ == "__main__":
    cli.main = twice
    cli.run()
