//! The first few finishers of a [race](crate::race), found without timing most of the others.

use rand::RngExt;

use crate::cpu::vectorized;
use crate::race::{self, Key, for_scale};
use crate::rank::{self, Ranker};
use crate::{Result, Scale, Stream, Weight, memory, sieve, weights};

/// The `k` earliest finishers so far, among up to as many again that are not yet weeded out.
#[derive(Clone, Debug)]
pub(crate) struct Leaders<T> {
    pub k: usize,
    /// Nothing from this time on can be among the first `k`.
    pub cutoff: Key,
    pub entries: Vec<(Key, T)>,
}

impl<T> Leaders<T> {
    pub fn new(k: usize) -> Self {
        Self { k, cutoff: Key::LAST, entries: Vec::new() }
    }

    /// No entries, and the same cutoff.
    pub fn rivals<U>(&self) -> Leaders<U> {
        Leaders { k: self.k, cutoff: self.cutoff, entries: Vec::new() }
    }

    /// Moves the first `k` to the front, and removes the others as they are iterated or dropped.
    pub fn weed(&mut self) -> std::vec::Drain<'_, (Key, T)> {
        if self.entries.len() > self.k {
            let (_, (first_loser, _), _) = self.entries.select_nth_unstable_by_key(self.k, |e| e.0);
            self.cutoff = self.cutoff.min(*first_loser);
        }
        self.entries.drain(self.k.min(self.entries.len())..)
    }

    /// How many to [`weed`](Self::weed) out after `more` entries: none until that costs O(1) each.
    pub fn excess_with(&self, more: usize) -> usize {
        let len = self.entries.len() + more;
        if len / 2 >= self.k { len - self.k } else { 0 }
    }

    /// The first `k` in order of finishing.
    pub fn ranked(&self) -> Result<impl ExactSizeIterator<Item = &(Key, T)>> {
        let mut keys = memory::collect(self.entries.iter().map(|(key, _)| key.coarse))?;
        let mut order = memory::zeroed(self.k.min(keys.len()))?;
        let mut spare = memory::zeroed(keys.len())?;
        Ranker::default().rank(&mut keys, &mut spare, &mut order, |i| self.entries[i].0)?;
        Ok(order.into_iter().map(|i| &self.entries[i]))
    }
}

impl Leaders<usize> {
    /// Checks and races `weights`, and keeps the positions of the leaders: the way to draw a small
    /// share of the items.
    pub fn race<W: Weight>(&mut self, stream: &Stream, weights: &[W], scale: Scale) -> Result<()> {
        if self.k == 0 {
            return vectorized!(_ => weights::count_positive(weights, scale)).map(drop);
        }
        // Starting from a good guess spares most of the entries that would be weeded out again.
        if self.cutoff == Key::LAST && self.k >= 64 {
            self.cutoff.coarse = rank::guess_limit(weights.len(), self.k, |stride| {
                let mut words = [0; _];
                stream.clone().fill(&mut words);
                for_scale!(scale => sample_keys(scale, weights, stride, words))
            });
            let guessed = self.cutoff != Key::LAST;
            if guessed {
                memory::reserve(&mut self.entries, weights.len().min(self.k.saturating_mul(2)))?;
            }
            self.sift(stream, weights, scale)?;
            if !guessed || self.entries.len() >= self.k {
                return Ok(());
            }
            *self = Self::new(self.k);
        }
        self.sift(stream, weights, scale)
    }

    fn sift<W: Weight>(&mut self, stream: &Stream, weights: &[W], scale: Scale) -> Result<()> {
        sieve::sift(stream, weights, scale, self.cutoff, |keys, positions| {
            memory::reserve(&mut self.entries, keys.len())?;
            let entries = keys.iter().copied().zip(positions.iter().copied());
            self.entries.extend(entries.filter(|(key, _)| *key < self.cutoff));
            if self.excess_with(0) > 0 {
                self.weed();
            }
            Ok(self.cutoff)
        })
    }
}

#[inline(always)]
fn sample_keys<W: Weight, const N: usize>(
    scale: Scale,
    weights: &[W],
    stride: usize,
    mut words: [u64; N],
) -> [u64; N] {
    let weights: [f64; N] = std::array::from_fn(|i| weights[i * stride].to_f64());
    race::time_in_place(scale, &weights, &mut words);
    words
}
