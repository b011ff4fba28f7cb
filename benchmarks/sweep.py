"""Every feature, on shapes that it was not tuned for, at two sizes. Linux only.

    uv run python benchmarks/sweep.py [calls] [compiling] [commands]

It prints tables, and each single measurement on standard error.
ONLY is a regular expression for "feature, shape", such as "^fit.*hubs".
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
from features import NETWORK_COMMANDS, TABLE_COMMANDS, network_jobs, table_jobs
from harness import best_time, in_fresh_process, main
from shapes import NETWORK_SHAPES, SIZES, TABLE_SHAPES, network, table

import interplex as ip

MOST_SECONDS = 60
warnings.simplefilter("ignore", ip.InterplexWarning)
ONLY = os.environ.get("ONLY", "")
#: The shapes on which compilation, and the time without AVX-512, are measured.
USUAL = NETWORK_SHAPES[0], TABLE_SHAPES[0]


def wanted(name, shape):
    return re.search(ONLY, f"{name}, {shape}")


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def give_up(*_):
    raise TimeoutError


def measured(job, *makers, warm_up=False):
    """Seconds of the first run and of the best, and the megabytes that the first added."""
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(MOST_SECONDS)
    try:
        arguments = [make() for make in makers]
        Path("/proc/self/clear_refs").write_text("5")
        before, first = megabytes("VmRSS"), best_time(lambda: job(*arguments), 1, warm=False)
        added = megabytes("VmHWM") - before
        again = best_time(lambda: job(*arguments), 1, warm=False) if first < 2 or warm_up else first
        return first, min(first, again), added
    except TimeoutError:
        return [float("inf")] * 3
    except ip.InterplexError as error:
        print(f"  {error}", file=sys.stderr)
        return [float("nan")] * 3
    finally:
        signal.alarm(0)


def shape_times(shape):
    make, jobs_of = (table, table_jobs) if shape in TABLE_SHAPES else (network, network_jobs)
    rows = []
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        small, large = (
            jobs_of(make(shape, size), Path(folder))
            for size, folder in zip(SIZES, (one, other), strict=True)
        )
        for name in filter(lambda name: wanted(name, shape), small):
            first, seconds, _ = measured(*small[name], warm_up=True)
            _, longer, added = measured(*large[name])
            rows.append((name, shape, first, seconds, longer, added))
            print(name, shape, *(f"{x:.3g}" for x in rows[-1][3:]), sep=", ", file=sys.stderr)
    return rows


def times(shapes, **variables):
    with patch.dict(os.environ, variables):
        rows = [row for shape in shapes for row in in_fresh_process(shape_times, shape)[0]]
    frame = pd.DataFrame(rows, columns=["feature", "shape", "first", "small", "large", "added"])
    return frame.set_index("feature").dropna()


def print_table(frame):
    print("| " + " | ".join(frame) + " |\n" + "|---" * frame.shape[1] + "|")
    for row in frame.itertuples(index=False):
        cells = [cell if isinstance(cell, str) else f"{float(f'{cell:.2g}'):,g}" for cell in row]
        print("| " + " | ".join(cells).replace("nan", "–") + " |")
    print(flush=True)


def calls():
    """For each feature its slowest shape, and its worst growth and memory in any shape."""
    found = times(NETWORK_SHAPES + TABLE_SHAPES)
    each = found.assign(growth=found.large / found.small).groupby(level=0, sort=False)
    slowest = each.apply(lambda rows: rows.iloc[rows.large.argmax()])
    columns = {
        "Feature": slowest.index,
        "Slowest shape": slowest["shape"],
        "Small, s": slowest.small,
        "Large, s": slowest.large,
        "Worst growth": each.growth.max(),
        "Most MB": each.added.max().clip(1),
    }
    print_table(pd.DataFrame(columns, index=slowest.index))


def compiling():
    """Each feature's first run with an empty cache, and its time without AVX-512 over the usual."""
    with TemporaryDirectory() as cache:
        cold, warm = (times(USUAL, NUMBA_CACHE_DIR=cache) for _ in range(2))
        haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
        # The first of these two passes compiles.
        plain = [times(USUAL, NUMBA_CACHE_DIR=cache, **haswell) for _ in range(2)][-1]
    columns = {"First run, s": cold["first"], "Without AVX-512": plain.large / warm.large}
    print_table(pd.DataFrame(columns).rename_axis("Feature").reset_index())


def run(*line):
    start = time.perf_counter()
    printed = subprocess.run([sys.executable, *line], check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, printed


def command_times(line):
    """A command's seconds in all and by part, and its peak in MB."""
    both, printed = run(Path(__file__).with_name("timed_command.py"), *line.split())
    database, client, again, computing, peak = json.loads(printed)
    return both - again, database, client, computing, both - again - database - computing, peak


@contextmanager
def throwaway_server():
    with TemporaryDirectory() as home, chdir(home), patch.dict(os.environ, INTERPLEX_HOME=home):
        # Users' Python keeps its bytecode.
        for name in ("NEO4J_URI", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        program = Path(sys.executable).with_name("interplex")
        try:
            run(program, "db", "start")
            yield program
        finally:
            run(program, "db", "stop")


def write_input(shape, size):
    if shape in TABLE_SHAPES:
        data = table(shape, size)
        data.to_csv("table.csv")
        pd.Series(range(len(data)), data.index, name="group").mod(2).to_csv("groups.csv")
    else:
        ip.export(network(shape, size), "net.csv", replace=True)


def command_name(line):
    name = " ".join(line.split()[: 1 + line.startswith(("db", "query"))])
    return name + " with covariates" * ("--covariate" in line)


def commands():
    """Each command on its slowest shape, after a pass that warms the server and the caches."""
    rows = []
    with throwaway_server() as program:
        with patch.dict(os.environ, NUMBA_CACHE_DIR="cache"):
            first, second = (run(program, "demo")[0] for _ in range(2))
        print(f"demo: {first:.0f} s with compilation, {second:.1f} s after")
        print(f"--help: {best_time(lambda: run(program, '--help')):.2f} s\n")
        passes = [(shape, SIZES[0]) for shape in USUAL]
        shapes = *NETWORK_SHAPES[:3], *TABLE_SHAPES[:2]
        for shape, size in passes + [(shape, size) for shape in shapes for size in SIZES]:
            lines = TABLE_COMMANDS if shape in TABLE_SHAPES else NETWORK_COMMANDS
            chosen = [line for line in lines if wanted(command_name(line), shape)]
            if chosen:
                write_input(shape, size)
            # The first command stores the dataset.
            for line in dict.fromkeys([lines[0], *chosen] if chosen else []):
                rows.append((command_name(line), shape, size, *command_times(line)))
                print(*rows[-1][:3], *(f"{x:.2f}" for x in rows[-1][3:]), file=sys.stderr)
    parts = ["whole", "database", "client", "computing", "start-up", "MB"]
    frame = pd.DataFrame(rows, columns=["Command", "Slowest shape", "size", *parts])
    small, large = (
        frame[frame["size"] == size].groupby(["Command", "Slowest shape"], sort=False)[parts].last()
        for size in SIZES
    )
    both = small[parts[:2]].add_prefix("Small: ").join(large.add_prefix("Large: "))
    print_table(both.loc[large.whole.groupby("Command", sort=False).idxmax()].reset_index())


if __name__ == "__main__":
    main(calls, compiling, commands)
