"""Time and peak memory of fits in batches, from 2M to 20M rows of 20 columns.

    python -m benchmarks.batches FOLDER [PART ...]

The parts are make (which writes about 3.5 GB of tables to FOLDER), parquet, csv, commands and read.
Each measurement runs in a process of its own, after a small fit that loads the kernels.
"""

import contextlib
import io
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import oddsmith
from benchmarks.harness import peak_resident_megabytes, seconds
from oddsmith.cli.main import main as run_command

SIZES = {"tiny": 60_000, "2M": 2_000_000, "20M": 20_000_000}
CHUNK_ROWS = 1_000_000
WORDS = pl.Series(["red", "green", "blue", "amber", "violet", "black", "white", "grey"])


def chunk(n_rows, seed):
    """Ten measurements, five counts, five columns of words, and a class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, n_rows)
    columns = {f"x{j}": (rng.normal(size=n_rows) + y * j / 20).round(4) for j in range(10)}
    columns |= {f"n{j}": rng.integers(0, 50 + j * y) for j in range(5)}
    columns |= {f"w{j}": WORDS.gather(rng.integers(0, 7 + y)) for j in range(5)}
    return pl.DataFrame(columns | {"y": pl.Series(["no", "yes"]).gather(y)})


def make(folder):
    for size, n_rows in SIZES.items():
        parts = []
        with (folder / f"{size}.csv").open("wb") as text:
            for seed in range(-(-n_rows // CHUNK_ROWS)):
                table = chunk(min(n_rows, CHUNK_ROWS), seed)
                table.write_csv(text, include_header=seed == 0)
                parts.append(folder / f"part-{seed}.parquet")
                table.write_parquet(parts[-1], compression="uncompressed")
        pl.scan_parquet(parts).sink_parquet(folder / f"{size}.parquet")
        for part in parts:
            part.unlink()


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        run_command(list(map(str, arguments)), standalone_mode=False)


def model_beside(path):
    return path.with_name("model.odds")


JOBS = {
    "AODE": lambda path: oddsmith.fit_batches(oddsmith.AODE(), path, "y"),
    "read": pl.read_parquet,
    "fit": lambda path: command("fit", path, "--target", "y", "--stream", "-o", model_beside(path)),
    "evaluate": lambda path: command("evaluate", model_beside(path), path, "--stream"),
    "predict": lambda path: command(
        "predict", model_beside(path), path, "--stream", "-o", path.with_name("out.parquet")
    ),
}


def run_here(job, path):
    JOBS[job](path.with_stem("tiny"))
    taken = seconds(lambda: JOBS[job](path))
    print(json.dumps([taken, peak_resident_megabytes()]))


def measured(job, path):
    """Seconds, and the peak resident megabytes of the whole process."""
    arguments = [sys.executable, "-m", "benchmarks.batches", "--one", job, path]
    return json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout)


def verdict(met):
    return "met" if met else "SHORT"


def growth(job, folder, suffix):
    (time, peak), (long, high) = (measured(job, folder / f"{n}.{suffix}") for n in ("2M", "20M"))
    print(
        f"{job} from {suffix}: {time:.2f} s to {long:.2f} s, {long / time:.1f}x "
        f"(at most 11x: {verdict(long <= 11 * time)}); {peak:.0f} MB to {high:.0f} MB, "
        f"{high / peak:.2f}x (at most 1.3x and 1.5 GB: {verdict(high <= min(1.3 * peak, 1500))})",
        flush=True,
    )


def against_reading(folder):
    tiny = pl.read_parquet(folder / "tiny.parquet")
    whole = oddsmith.AODE().fit(tiny.drop("y"), tiny["y"])
    streamed = JOBS["AODE"](folder / "tiny.parquet")
    np.testing.assert_allclose(streamed.predict_proba(tiny), whole.predict_proba(tiny), atol=1e-9)
    for size in ("2M", "20M"):
        path = folder / f"{size}.parquet"
        runs = [[seconds(lambda: JOBS[job](path)) for job in ("AODE", "read")] for _ in range(3)]  # noqa: B023
        ours, reading = map(statistics.median, zip(*runs, strict=True))
        print(
            f"AODE from {size} rows of Parquet: {ours:.2f} s; polars reads in {reading:.2f} s; "
            f"{ours / reading:.1f}x (at most 4x: {verdict(ours <= 4 * reading)})",
            flush=True,
        )


PARTS = {
    "make": make,
    "parquet": lambda folder: growth("AODE", folder, "parquet"),
    "csv": lambda folder: growth("AODE", folder, "csv"),
    "commands": lambda folder: [
        growth(job, folder, "parquet") for job in ("fit", "evaluate", "predict")
    ],
    "read": against_reading,
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--one":
        run_here(sys.argv[2], Path(sys.argv[3]))
    else:
        for part in sys.argv[2:] or PARTS:
            PARTS[part](Path(sys.argv[1]))
