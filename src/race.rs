//! Without replacement by a race (Efraimidis and Spirakis, 2006).
//!
//! Item `i` finishes at time `E / weight`, where `E = -ln(1 - u)` and `u` comes from word `i`. The
//! order of finishing is exactly a successive sample.

use std::cmp::Ordering;

use rand::{Rng, RngExt};

use crate::cpu::vectorized;
use crate::math::{self, pow2};
use crate::rank::{NEVER, Ranker};
use crate::stream::BATCH;
use crate::{Result, Scale, Stream, Weight, memory};

/// A finishing time, as integers in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    /// Linear: the bits of a float with a 12-bit exponent, since times span more than an `f64`.
    /// Log: the logarithm of the time.
    pub coarse: u64,
    /// Log: what rounding lost, which beside a huge logit is all of the randomness. On both scales
    /// it ends in the bits of the word that `u` left out, so that ties never go by position.
    pub fine: u64,
}

impl Ord for Key {
    /// As one wide integer, which takes no branch.
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let wide = |key: &Self| u128::from(key.coarse) << 64 | u128::from(key.fine);
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for Key {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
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

    /// Two factors whose product is this time, rounded up. On the log scale, its logarithm and 1.
    pub fn time(self, scale: Scale) -> (f64, f64) {
        const MARGIN: f64 = 1.0 + 1e-9;
        let coarse = self.coarse;
        match scale {
            _ if coarse == NEVER => (f64::INFINITY, 1.0),
            Scale::Log => (from_ordered(coarse).next_up(), 1.0),
            Scale::Linear if coarse < 1536 << 52 => (f64::from_bits(coarse), pow2(-512) * MARGIN),
            Scale::Linear => (f64::from_bits(coarse - WIDENING), pow2(512) * MARGIN),
        }
    }

    #[inline(always)]
    pub fn new(scale: Scale, weight: f64, word: u64) -> Self {
        Self::after(wait(word), scale, weight, word)
    }

    #[inline(always)]
    pub fn after(wait: f64, scale: Scale, weight: f64, word: u64) -> Self {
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
pub(crate) fn waits_in_place(words: &mut [u64]) {
    let (front, back) = words.split_at_mut(words.len() / 2);
    for (a, b) in front.iter_mut().zip(back.iter_mut()) {
        (*a, *b) = (wait(*a).to_bits(), wait(*b).to_bits());
    }
    back[front.len()..].iter_mut().for_each(|odd| *odd = wait(*odd).to_bits());
}

/// Replaces each word by the leading part of its item's key.
#[inline(always)]
pub(crate) fn time_in_place<W: Weight>(scale: Scale, weights: &[W], words: &mut [u64]) {
    waits_in_place(words);
    for (word, weight) in words.iter_mut().zip(weights) {
        *word = Key::after(f64::from_bits(*word), scale, weight.to_f64(), 0).coarse;
    }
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
    ($scale:ident => $body:expr) => { for_scale!($scale, _ => $body) };
    ($scale:ident, $simd:pat => $body:expr) => {
        match $scale {
            Scale::Linear => vectorized!($simd => { let $scale = Scale::Linear; $body }),
            Scale::Log => vectorized!($simd => { let $scale = Scale::Log; $body }),
        }
    };
}
pub(crate) use for_scale;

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
    let mut scratch = memory::small_zeroed::<_, 32>(weights.len().min(rows * width) + width)?;
    let (spare, keys) = scratch.split_at_mut(width);
    let (mut ranker, mut stream) = (Ranker::default(), stream.clone());
    for (weights, out) in weights.chunks(rows * width).zip(out.chunks_mut(rows * count)) {
        let (start, keys) = (stream.clone(), &mut keys[..weights.len()]);
        for (keys, weights) in keys.chunks_mut(BATCH).zip(weights.chunks(BATCH)) {
            stream.fill(keys);
            for_scale!(scale => time_in_place(scale, weights, keys));
        }
        for (row, (keys, out)) in keys.chunks_mut(width).zip(out.chunks_mut(count)).enumerate() {
            let exact = |i: usize| Key::new(scale, weights[i].to_f64(), start.ahead(i).next_u64());
            ranker.rank(keys, spare, out, |column| exact(row * width + column))?;
        }
    }
    Ok(())
}
