"""Time drawlots.dask.sample on Parquet files, beside NumPy keys with nlargest and a bare read.

    python benches/dask_sample.py                    # 10, 30 and 100 million rows
    python benches/dask_sample.py --rows 5_000_000

Every job gets a new cluster of two worker processes, so that its peak memory is its own.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.utils import parse_bytes
from distributed import Client, LocalCluster

import drawlots.dask

WORKERS = 2


def write(path, start, rows, columns):
    """One file of an id, a heavy-tailed weight and other floats: 8 bytes each."""
    rng = np.random.default_rng(start)
    data = {"id": np.arange(start, start + rows), "weight": 1 / (1 - rng.random(rows))}
    data |= {f"x{i}": rng.random(rows) for i in range(columns - 2)}
    pd.DataFrame(data).to_parquet(path, index=False, use_dictionary=False)


def read_only(frame, n):
    return frame.map_partitions(lambda part: part.iloc[:1].copy(), meta=frame).compute()


def with_keys(part, partition_info=None):
    rng = np.random.default_rng(partition_info["number"])
    return part.assign(key=part["weight"].to_numpy() / rng.standard_exponential(len(part)))


def numpy_keys(frame, n):
    keyed = frame.map_partitions(with_keys, meta={**frame.dtypes, "key": "float64"})
    return keyed.nlargest(n, "key").compute()


def without_replacement(frame, n):
    return drawlots.dask.sample(frame, n, weights="weight", rng=0).compute()


def with_replacement(frame, n):
    return drawlots.dask.sample(frame, n, weights="weight", replace=True, rng=0).compute()


JOBS = {
    "read only": read_only,
    "keys, nlargest": numpy_keys,
    "drawlots": without_replacement,
    "drawlots, replace": with_replacement,
}


def peak_bytes():
    # On Linux ru_maxrss starts at the parent's size, which would hide the worker's own.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(job, files, options):
    """The best time, the highest peak of any worker, and the result."""
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=options.memory,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        job(dd.read_parquet(files[: 2 * WORKERS]), 10)  # The workers' imports.
        workers, times = set(client.run(os.getpid).values()), []
        for _ in range(options.repeats):
            # Or a repeat could be handed the results of the one before.
            while any(client.has_what().values()):
                time.sleep(0.05)
            start = time.perf_counter()
            result = job(dd.read_parquet(files), options.n)
            times.append(time.perf_counter() - start)
        assert set(client.run(os.getpid).values()) == workers, "a worker ran out of memory"
        return min(times), max(client.run(peak_bytes).values()), result


def check(results, n):
    ours, theirs = results["drawlots"], results["keys, nlargest"]
    assert len(ours) == len(theirs) == len(results["drawlots, replace"]) == n
    assert ours["id"].is_unique and ours["id"].is_monotonic_increasing
    a, b = np.log(ours["weight"]), np.log(theirs["weight"])
    assert abs(a.mean() - b.mean()) < 6 * np.sqrt((a.var() + b.var()) / n), "distributions differ"


def report(files, options):
    rows = len(files) * options.partition
    size, cap = rows * options.columns * 8 / 1e9, parse_bytes(options.memory) / 1e9
    print(f"\n{options.n:,} of {rows:,} rows in {len(files)} files: {size:.2f} GB", end="")
    print(f", on {WORKERS} workers of {cap:.2f} GB")
    print(f"{'':18} {'seconds':>8} {'x read':>7} {'peak MB':>8}")
    seconds, results = {}, {}
    for name, job in JOBS.items():
        seconds[name], peak, results[name] = measure(job, files, options)
        ratio = seconds[name] / seconds["read only"]
        print(f"{name:18} {seconds[name]:8.2f} {ratio:7.2f} {peak / 1e6:8.0f}", flush=True)
    check(results, options.n)
    ours = seconds["drawlots"]
    faster, over = seconds["keys, nlargest"] / ours, ours / seconds["read only"]
    verdict = "met" if faster >= 2 or over <= 1.3 else "missed"
    print(f"{faster:.2f}x as fast as nlargest (target 2), ", end="")
    print(f"or {over:.2f}x the read (target 1.3): {verdict}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10**7, 3 * 10**7, 10**8])
    parser.add_argument("--n", type=int, default=100_000, help="rows in the sample")
    parser.add_argument("--partition", type=int, default=2_000_000, help="rows in a file")
    parser.add_argument("--columns", type=int, default=6, help="at least 2")
    parser.add_argument("--memory", default="1.5GB", help="the cap on each worker")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--directory", help="where to write the files for the time of the run")
    options = parser.parse_args()
    counts = [max(rows // options.partition, 1) for rows in options.rows]
    print(f"Python {sys.version.split()[0]}, dask {dask.__version__}, pandas {pd.__version__}")
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        files = [f"{directory}/{i:05}.parquet" for i in range(max(counts))]
        for i, path in enumerate(files):
            write(path, i * options.partition, options.partition, options.columns)
        for count in counts:
            report(files[:count], options)


if __name__ == "__main__":
    main()
