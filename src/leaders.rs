//! The first few finishers of a [race](crate::race), found without timing most of the others.

use std::cmp::Ordering;

use rand::RngExt;

use crate::cpu::{prefetch, vectorized};
use crate::race::{Key, for_scale};
use crate::rank::{self, Ranker};
use crate::stream::BATCH;
use crate::{Error, Result, Scale, Stream, Weight, math, memory, weights};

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
    /// Checks and races `weights`, and keeps the positions of the leaders: the way to draw a small share of the
    /// items. Most are ruled out before any logarithm is taken.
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
            self.sift(stream, weights, scale)?;
            if !guessed || self.entries.len() >= self.k {
                return Ok(());
            }
            *self = Self::new(self.k);
        }
        self.sift(stream, weights, scale)
    }

    fn sift<W: Weight>(&mut self, stream: &Stream, weights: &[W], scale: Scale) -> Result<()> {
        let (mut stream, mut words) = (stream.clone(), [0; BATCH]);
        let mut hopefuls = Hopefuls::default();
        for (i, weights) in weights.chunks(BATCH).enumerate() {
            let words = &mut words[..weights.len()];
            // The weights arrive while the words are made.
            (0..BATCH).step_by(8).for_each(|line| prefetch(weights, line));
            stream.fill(words);
            let sieve = Sieve::new(scale, self.cutoff);
            if !for_scale!(scale => sieve.passes_any(scale, weights, words)) {
                continue;
            }
            for (j, (weights, words)) in weights.chunks(64).zip(words.chunks(64)).enumerate() {
                let mut passed = for_scale!(scale => sieve.pass(scale, weights, words));
                while passed != 0 {
                    let at = passed.trailing_zeros() as usize;
                    let (position, value) = (i * BATCH + j * 64 + at, weights[at].to_f64());
                    if !scale.allows(value) {
                        return Err(Error::InvalidWeight { position, value });
                    }
                    hopefuls.push(position, value, words[at]);
                    passed &= passed - 1;
                }
                if hopefuls.len >= 16 {
                    self.admit(&mut hopefuls, scale)?;
                }
            }
        }
        self.admit(&mut hopefuls, scale)
    }

    fn admit(&mut self, hopefuls: &mut Hopefuls, scale: Scale) -> Result<()> {
        let Hopefuls { len, positions, weights, words, keys } = hopefuls;
        let keys = &mut keys[..std::mem::take(len)];
        for_scale!(scale => for ((key, &weight), &word) in keys.iter_mut().zip(&*weights).zip(&*words) {
            *key = Key::new(scale, weight, word);
        });
        memory::reserve(&mut self.entries, keys.len())?;
        let entries = keys.iter().copied().zip(*positions);
        self.entries.extend(entries.filter(|(key, _)| *key < self.cutoff));
        if self.excess_with(0) > 0 {
            self.weed();
        }
        Ok(())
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
    for (word, weight) in words.iter_mut().zip(weights) {
        *word = Key::new(scale, weight, *word).coarse;
    }
    words
}

/// Items that passed the sieve, gathered so that their keys are made in vectors.
struct Hopefuls {
    len: usize,
    positions: [usize; 80],
    weights: [f64; 80],
    words: [u64; 80],
    keys: [Key; 80],
}

impl Default for Hopefuls {
    fn default() -> Self {
        let keys = [Key::LAST; _];
        Self { len: 0, positions: [0; _], weights: [0.0; _], words: [0; _], keys }
    }
}

impl Hopefuls {
    fn push(&mut self, position: usize, weight: f64, word: u64) {
        let i = self.len;
        (self.positions[i], self.weights[i], self.words[i]) = (position, weight, word);
        self.len += 1;
    }
}

/// Passes every item that could beat a cutoff: as `u <= E`, it needs `u < weight * cutoff`. Invalid
/// weights pass too, so that checking needs no pass of its own.
#[derive(Clone, Copy)]
struct Sieve {
    cutoff: f64,
    factor: f64,
}

impl Sieve {
    fn new(scale: Scale, cutoff: Key) -> Self {
        let (cutoff, factor) = cutoff.time(scale);
        Self { cutoff, factor }
    }

    #[inline(always)]
    fn passes(self, scale: Scale, weight: f64, word: u64) -> bool {
        let limit = match scale {
            Scale::Linear => weight * self.cutoff * self.factor,
            Scale::Log => math::exp_ceiling(-math::max(-1.0, -weight - self.cutoff)),
        };
        (math::unit(word) < limit) | weight.partial_cmp(&scale.never()).is_none_or(Ordering::is_lt)
    }

    #[inline(always)]
    fn passes_any<W: Weight>(self, scale: Scale, weights: &[W], words: &[u64]) -> bool {
        let mut passed = 0;
        for (weight, &word) in weights.iter().zip(words) {
            passed += u64::from(self.passes(scale, weight.to_f64(), word));
        }
        passed > 0
    }

    /// One bit for each of up to 64 items.
    #[inline(always)]
    fn pass<W: Weight>(self, scale: Scale, weights: &[W], words: &[u64]) -> u64 {
        let mut passed = 0;
        for (i, (weight, &word)) in weights.iter().zip(words).enumerate() {
            passed |= u64::from(self.passes(scale, weight.to_f64(), word)) << i;
        }
        passed
    }
}
