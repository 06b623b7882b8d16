"""Prioritized replay: surprising transitions come up more often, and weights undo the bias."""

import numpy as np

import drawlots

CAPACITY, BATCH, ALPHA = 4096, 64, 0.6

# A ring buffer of transitions, here only their rewards. An empty slot has priority 0.
rewards = np.zeros(CAPACITY)
priorities = drawlots.DynamicSampler(np.zeros(CAPACITY), rng=0)
world = np.random.default_rng(0)
value, highest = 0.0, 1.0
plain_means = []

for step in range(10_000):
    # A new transition gets the highest priority so far, so that it is replayed soon.
    rewards[step % CAPACITY] = 10.0 * (world.random() < 0.1)
    priorities[step % CAPACITY] = highest

    slots, chances = priorities.draw(BATCH, return_probabilities=True)
    importance = 1 / (min(step + 1, CAPACITY) * chances)
    errors = rewards[slots] - value
    value += 0.01 * np.mean(importance * errors)

    surprise = (np.abs(errors) + 0.01) ** ALPHA
    priorities[slots] = surprise
    highest = max(highest, surprise.max())
    plain_means.append(rewards[slots].mean())

print(f"mean reward in the buffer:       {rewards.mean():.2f}")
print(f"mean reward of what is replayed: {np.mean(plain_means[-1000:]):.2f}")
print(f"learnt with importance weights:  {value:.2f}")
