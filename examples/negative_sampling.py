"""Negative samples for word2vec, from the English word frequencies in the wordfreq package."""

import numpy as np
from wordfreq import get_frequency_dict

import drawlots

frequency_of = get_frequency_dict("en", wordlist="small")
words = list(frequency_of)
frequencies = np.array(list(frequency_of.values()))

# The power of 3/4 gives rare words more turns. The weights need not sum to 1.
noise = drawlots.AliasTable(frequencies**0.75, rng=0)

# Five word ids for each training pair of a batch, ready to index an embedding matrix.
negatives = noise.draw((100_000, 5))

for row in negatives[:3]:
    print("negatives:", *(ascii(words[i]) for i in row))
the = words.index("the")
in_text, in_noise = frequencies[the] / frequencies.sum(), np.mean(negatives == the)
print(f"'the' is {in_text:.2%} of text and {in_noise:.2%} of the negatives")
