"""A weighted sample of a Parquet file, which is read one batch at a time."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import drawlots


def write_orders(path, rows=200_000):
    amounts = np.random.default_rng(0).exponential(50, rows)
    orders = pa.table({"order": np.arange(rows) + 1_000_000, "amount": amounts})
    pq.write_table(orders, path, row_group_size=50_000)


def sample_orders(path, k, batch_size=10_000):
    """Draws k orders by amount, without replacement. The batch size does not change the result."""
    reservoir = drawlots.Reservoir(k, rng=0)
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(batch_size, columns=["order", "amount"]):
            reservoir.add(batch["amount"], population=batch["order"])
    return reservoir.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.parquet")
        write_orders(path)
        print("orders to audit:", *sample_orders(path, 5))
