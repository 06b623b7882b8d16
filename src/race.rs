//! Without replacement by a race (Efraimidis and Spirakis, 2006).
//!
//! Item `i` finishes at time `E / weight`, where `E = -ln(1 - u)` and `u` comes from word `i`. The
//! order of finishing is exactly a successive sample.

use std::cmp::Ordering;

use rand::{Rng, RngExt};

use crate::cpu::{prefetch, vectorized};
use crate::math::{self, pow2};
use crate::rank::{self, NEVER, Ranker};
use crate::stream::BATCH;
use crate::{Error, Result, Scale, Stream, Weight, memory, weights};

/// A finishing time, as integers in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    /// Linear: the bits of a float with a 12-bit exponent, since times span more than an `f64`.
    /// Log: the logarithm of the time.
    pub coarse: u64,
    /// Log: what rounding lost, which beside a huge logit is all of the randomness. On both scales
    /// it ends in the bits of the word that `u` left out, so that ties never go by position.
    pub fine: u64,
}

/// What a linear key is raised by when its weight is below 1.
const WIDENING: u64 = 1024 << 52;

impl Key {
    /// Later than every finish.
    pub const LAST: Self = Self { coarse: NEVER, fine: 0 };

    /// Whether a weight can have this key, which none has in the topmost binade.
    pub fn is_possible(self) -> bool {
        self.coarse < ordered(f64::INFINITY)
    }

    #[inline(always)]
    fn new(scale: Scale, weight: f64, word: u64) -> Self {
        Self::after(wait(word), scale, weight, word)
    }

    #[inline(always)]
    fn after(wait: f64, scale: Scale, weight: f64, word: u64) -> Self {
        let (coarse, fine) = match scale {
            Scale::Linear => {
                let (factor, widening) =
                    if weight < 1.0 { (pow2(512), WIDENING) } else { (pow2(-512), 0) };
                ((wait / (weight * factor)).to_bits().wrapping_add(widening), 0)
            }
            Scale::Log => {
                let (time, lost) = math::two_sum(math::ln(wait), -weight);
                (ordered(time), ordered(lost) & !0xfff)
            }
        };
        let coarse = if weight > scale.never() { coarse } else { NEVER };
        Self { coarse, fine: fine | (word & 0xfff) }
    }
}

/// `E`, which is exponentially distributed.
#[inline(always)]
fn wait(word: u64) -> f64 {
    -math::ln(1.0 - math::unit(word))
}

/// Two halves at once, because one logarithm is a long chain that leaves the processor idle.
#[inline(always)]
fn waits_in_place(words: &mut [u64]) {
    let (front, back) = words.split_at_mut(words.len() / 2);
    for (a, b) in front.iter_mut().zip(back.iter_mut()) {
        (*a, *b) = (wait(*a).to_bits(), wait(*b).to_bits());
    }
    back[front.len()..].iter_mut().for_each(|odd| *odd = wait(*odd).to_bits());
}

/// A float's bits, as an integer in the same order.
#[inline(always)]
fn ordered(x: f64) -> u64 {
    if x.is_sign_negative() { !x.to_bits() } else { (-x).to_bits() }
}

fn from_ordered(bits: u64) -> f64 {
    if bits >> 63 == 0 { f64::from_bits(!bits) } else { -f64::from_bits(bits) }
}

/// Runs `$body` with `$scale` as a constant, so that each scale gets its own vectorised loop.
macro_rules! for_scale {
    ($scale:ident => $body:expr) => {
        match $scale {
            Scale::Linear => vectorized!(_ => { let $scale = Scale::Linear; $body }),
            Scale::Log => vectorized!(_ => { let $scale = Scale::Log; $body }),
        }
    };
}

/// Times every item and ranks each row of `width`: the way to draw a large share of the items.
/// Every row gets an equal part of `out`.
pub(crate) fn full_field<W: Weight>(
    stream: &Stream,
    weights: &[W],
    width: usize,
    scale: Scale,
    out: &mut [usize],
) -> Result<()> {
    let count = out.len() / (weights.len() / width);
    // Narrow rows are timed many at once, to fill the vectors.
    let rows = (4 * BATCH / width).max(1);
    // One allocation, because the allocator gives two of half the size back to the system each time.
    let mut scratch = memory::zeroed(weights.len().min(rows * width) + width)?;
    let (spare, keys) = scratch.split_at_mut(width);
    let (mut ranker, mut stream) = (Ranker::default(), stream.clone());
    for (weights, out) in weights.chunks(rows * width).zip(out.chunks_mut(rows * count)) {
        let (start, keys) = (stream.clone(), &mut keys[..weights.len()]);
        for (keys, weights) in keys.chunks_mut(BATCH).zip(weights.chunks(BATCH)) {
            stream.fill(keys);

            vectorized!(_ => waits_in_place(keys));
            for_scale!(scale => for (key, weight) in keys.iter_mut().zip(weights) {
                *key = Key::after(f64::from_bits(*key), scale, weight.to_f64(), 0).coarse;
            });
        }
        for (row, (keys, out)) in keys.chunks_mut(width).zip(out.chunks_mut(count)).enumerate() {
            let exact = |i: usize| Key::new(scale, weights[i].to_f64(), start.ahead(i).next_u64());
            ranker.rank(keys, spare, out, |column| exact(row * width + column))?;
        }
    }
    Ok(())
}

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
    /// Linear: the cutoff is this times `factor`. Log: its logarithm. Both are rounded up.
    cutoff: f64,
    factor: f64,
}

impl Sieve {
    fn new(scale: Scale, Key { coarse, .. }: Key) -> Self {
        const MARGIN: f64 = 1.0 + 1e-9;
        let (cutoff, factor) = match scale {
            _ if coarse == NEVER => (f64::INFINITY, 1.0),
            Scale::Log => (from_ordered(coarse).next_up(), 1.0),
            Scale::Linear if coarse < 1536 << 52 => (f64::from_bits(coarse), pow2(-512) * MARGIN),
            Scale::Linear => (f64::from_bits(coarse - WIDENING), pow2(512) * MARGIN),
        };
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
