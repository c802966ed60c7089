"""Clocks and tables."""

import time

import numpy as np


def seconds(job, repeats=3, clock=time.perf_counter):
    """The best of several times, which leaves out compilation."""
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def uniform_seconds():
    """The yardstick: NumPy's time for one float32 uniform."""
    rng, buffer = np.random.default_rng(0), np.empty(2**20, np.float32)
    return seconds(lambda: rng.random(out=buffer, dtype=np.float32), 40) / buffer.size


def print_table(heading, rows):
    """Print a Markdown table a row at a time, so that `rows` may be a slow generator."""
    print("|", " | ".join(heading), "|\n" + "|---" * len(heading) + "|", flush=True)
    for row in rows:
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print()
