"""Timing oddsmith beside a peer, interleaved in one run, and printing the ratios."""

import gc
import statistics
import time
import tracemalloc
from pathlib import Path


def seconds(job):
    gc.collect()
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(name, ours, peer, target, repeats=3):
    """Print the median times and their ratio. Check that the answers agree before calling this."""
    ours()  # loads the compiled kernels
    times = [(seconds(ours), seconds(peer)) for _ in range(repeats)]
    own, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    verdict = "met" if theirs / own >= target else "SHORT"
    print(
        f"{name:<58} ours {own:8.4f} s  peer {theirs:8.3f} s  "
        f"{theirs / own:7.1f}x  target {target:g}x {verdict}",
        flush=True,
    )
    return theirs / own


def peak_resident_megabytes():
    """Linux only. `ru_maxrss` would not do: in a child it starts at the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def peak_bytes(job):
    """The most memory that Python and NumPy held at once during the job, beyond what they had."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
