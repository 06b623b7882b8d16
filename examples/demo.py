"""A first look: a few draws from four items, then ten million from a million, beside NumPy."""

import time

import numpy as np

import drawlots

population, weights = ["a", "b", "c", "d"], [10, 5, 1, 1]
print(f"Population {population} with weights {weights}")
print("  ten with replacement:", *drawlots.draw(weights, 10, population=population))
print("  three without:", *drawlots.draw(weights, 3, population=population, replace=False))

# Zipf's law, which word frequencies roughly follow.
ITEMS, DRAWS = 1_000_000, 10_000_000
zipf = 1 / np.arange(1, ITEMS + 1)
chances = zipf / zipf.sum()

start = time.perf_counter()
drawn = drawlots.AliasTable(zipf, rng=0).draw(DRAWS)
ours = time.perf_counter() - start

print(f"\n{DRAWS:,} draws from {ITEMS:,} weights, where item i has weight 1 / (i + 1)")
print(f"  {'items':<20}{'observed':>10}{'expected':>10}")
counts = np.bincount(drawn, minlength=ITEMS)
for low, high in [(0, 1), *((10**digits, 10 ** (digits + 1)) for digits in range(6))]:
    label = f"{low:,} to {high - 1:,}" if low else "0"
    print(f"  {label:<20}{counts[low:high].sum() / DRAWS:>10.3%}{chances[low:high].sum():>10.3%}")

generator = np.random.default_rng(0)
start = time.perf_counter()
generator.choice(ITEMS, DRAWS, p=chances)
numpys = time.perf_counter() - start

print("\nTime on one thread, set-up included")
print(f"  drawlots.AliasTable    {ours * 1e3:8.1f} ms")
print(f"  NumPy Generator.choice {numpys * 1e3:8.1f} ms, {numpys / ours:.1f} times as long")
