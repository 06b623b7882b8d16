//! The alias method on a slice of cells, shared by tables, matrix rows and one-shot draws.
//!
//! A cell is one `u64`: the alias in the low `ceil(log2 n)` bits, the threshold in the rest. A word
//! times `n` gives the cell in its high half and the coin in its low half. A full cell is its own
//! alias, with threshold zero. A zero weight has threshold zero and is nobody's alias.

use std::hint::select_unpredictable;

use fearless_simd::Simd;
use rand::Rng;

use crate::cpu::{prefetch, vectorized};
use crate::stream::for_each_batch;
use crate::weights::{self, Exp, Mass, Scaled};
use crate::{Result, Scale, Weight, math, memory};

/// How the cells of a table of one length are laid out.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    len: u64,
    alias_bits: u32,
}

impl Layout {
    #[inline(always)]
    pub fn new(len: usize) -> Self {
        Self { len: len as u64, alias_bits: (len.saturating_sub(1) | 1).ilog2() + 1 }
    }

    /// The mass of a full cell. All cells together hold at most 2^63.
    #[inline(always)]
    pub fn full(self) -> u64 {
        1 << (63 - self.alias_bits)
    }

    #[inline(always)]
    fn alias_mask(self) -> u64 {
        (1 << self.alias_bits) - 1
    }

    #[inline(always)]
    fn pack(self, own_mass: u64, alias: usize) -> u64 {
        (own_mass << (self.alias_bits + 1)) | alias as u64
    }

    /// The mass that stays with the cell's own index, and the alias that gets the rest.
    pub fn unpack(self, cell: u64) -> (u64, usize) {
        (cell >> (self.alias_bits + 1), (cell & self.alias_mask()) as usize)
    }

    /// The threshold that a coin is compared with, and the alias.
    #[inline(always)]
    pub fn split(self, cell: u64) -> (u64, usize) {
        (cell & !self.alias_mask(), (cell & self.alias_mask()) as usize)
    }

    /// Whether a loaded cell is one that a build could make, so that draws from it are in range.
    pub fn is_sound(self, cell: u64) -> bool {
        cell & (2 * self.alias_mask() + 1) < self.len
    }

    /// The cell that `word` lands in.
    #[inline(always)]
    pub fn landing(self, word: u64) -> usize {
        ((u128::from(word) * u128::from(self.len)) >> 64) as usize
    }

    /// The index that `word` draws from the cell that it lands in.
    #[inline(always)]
    pub fn choose(self, word: u64, cell: u64) -> usize {
        let wide = u128::from(word) * u128::from(self.len);
        let (own, coin, mask) = ((wide >> 64) as u64, wide as u64, self.alias_mask());
        select_unpredictable((coin | mask) < cell, own, cell & mask) as usize
    }

    #[inline(always)]
    pub fn draw(self, cells: &[u64], word: u64) -> usize {
        self.choose(word, cells[self.landing(word)])
    }
}

/// Below this many bytes, the processor overlaps the reads of a batch well enough by itself.
const BEYOND_ALL_CACHES: usize = 12 << 20;

pub(crate) fn fill<R: Rng + ?Sized>(cells: &[u64], rng: &mut R, out: &mut [usize]) {
    for_each_batch(rng, out, |words, out| vectorized!(_ => draw_batch(cells, words, out)));
}

#[inline(always)]
fn draw_batch(cells: &[u64], words: &[u64], out: &mut [usize]) {
    /// How many draws ahead a cell is asked for.
    const LEAD: usize = 64;
    let layout = Layout::new(cells.len());
    if size_of_val(cells) > BEYOND_ALL_CACHES {
        words.iter().take(LEAD).for_each(|&word| prefetch(cells, layout.landing(word)));
        for (i, (drawn, &word)) in out.iter_mut().zip(words).enumerate() {
            prefetch(cells, layout.landing(*words.get(i + LEAD).unwrap_or(&word)));
            *drawn = layout.draw(cells, word);
        }
    } else {
        let ((out, out_tail), (words, tail)) = (out.as_chunks_mut::<4>(), words.as_chunks::<4>());
        for (out, words) in out.iter_mut().zip(words) {
            for i in 0..4 {
                out[i] = layout.draw(cells, words[i]);
            }
        }
        out_tail.iter_mut().zip(tail).for_each(|(drawn, &word)| *drawn = layout.draw(cells, word));
    }
}

/// Builds tables, and keeps its scratch memory from one to the next.
#[derive(Default)]
pub(crate) struct Builder {
    /// One bit an item: whether it fills a cell.
    heavy: Vec<u64>,
}

impl Builder {
    /// Checks `weights` and writes their table to as many `cells`.
    #[inline(always)]
    pub fn build<S: Simd, W: Weight>(
        &mut self,
        simd: S,
        weights: &[W],
        scale: Scale,
        cells: &mut [u64],
    ) -> Result<()> {
        self.heavy.clear();
        memory::reserve(&mut self.heavy, cells.len().div_ceil(64))?;
        match scale {
            Scale::Linear => {
                let (mass, total) = weights::scaled_total(simd, weights, &mut [])?;
                self.quantize(
                    weights,
                    total,
                    cells,
                    #[inline(always)]
                    |weight, _| mass.of(weight),
                );
            }
            Scale::Log => {
                let mass = Exp(weights::largest_log(simd, weights)?);
                // The masses wait in the cells, so that each exponential is taken once.
                let masses: &mut [f64] = bytemuck::cast_slice_mut(cells);
                for (to, &weight) in masses.iter_mut().zip(weights) {
                    *to = mass.of(weight);
                }
                let total = weights::total(simd, masses, Scaled(1.0), &mut []);
                self.quantize(
                    weights,
                    total,
                    cells,
                    #[inline(always)]
                    |_, cell| f64::from_bits(cell),
                );
            }
        }
        self.sweep(cells);
        Ok(())
    }

    /// Writes each item's mass in fixed point, from where on all arithmetic is exact.
    #[inline(always)]
    fn quantize<W: Weight>(
        &mut self,
        weights: &[W],
        total: f64,
        cells: &mut [u64],
        mass: impl Fn(W, u64) -> f64,
    ) {
        let full = Layout::new(cells.len()).full();
        let ratio = full as f64 * cells.len() as f64 / total;
        for (cells, weights) in cells.chunks_mut(64).zip(weights.chunks(64)) {
            let mut heavy = 0;
            for (i, (cell, &weight)) in cells.iter_mut().zip(weights).enumerate() {
                *cell = math::round_to_u64(mass(weight, *cell) * ratio);
                heavy |= ((full - 1).wrapping_sub(*cell) >> 63) << i;
            }
            self.heavy.push(heavy);
        }
    }

    /// Tops up each light cell from the present heavy item. One that has given too much is light
    /// itself, and the next tops it up. The last one takes whatever rounding has left over.
    #[inline(always)]
    fn sweep(&self, cells: &mut [u64]) {
        let layout = Layout::new(cells.len());
        let full = layout.full();
        let (mut lights, mut heavies) = (Bits::new(&self.heavy, !0), Bits::new(&self.heavy, 0));
        let mut heavy = heavies.next();
        if heavy >= cells.len() || lights.clone().next() >= cells.len() {
            // All weights are on one side of their mean, so they are equal to within rounding.
            cells.iter_mut().zip(0..).for_each(|(cell, i)| *cell = i);
            return;
        }
        let mut spare = 0i64;
        loop {
            spare = spare.wrapping_add_unsigned(cells[heavy].wrapping_sub(full));
            let next = heavies.next();
            if next >= cells.len() {
                break;
            }
            while spare > 0
                && let Some(cell) = cells.get_mut(lights.next())
            {
                spare = spare.wrapping_sub_unsigned(full.wrapping_sub(*cell));
                *cell = layout.pack(*cell, heavy);
            }
            let topped_up = layout.pack(full.wrapping_add_signed(spare), next);
            cells[heavy] = select_unpredictable(spare < 0, topped_up, heavy as u64);
            heavy = next;
        }
        cells[heavy] = heavy as u64;
        while let Some(cell) = cells.get_mut(lights.next()) {
            *cell = layout.pack(*cell, heavy);
        }
    }
}

/// The positions of the bits that differ from `flip`, in order, and then `usize::MAX` for ever.
#[derive(Clone)]
struct Bits<'a> {
    words: std::slice::Iter<'a, u64>,
    flip: u64,
    word: u64,
    base: usize,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    fn new(words: &'a [u64], flip: u64) -> Self {
        Self { words: words.iter(), flip, word: 0, base: 0usize.wrapping_sub(64) }
    }

    #[inline(always)]
    fn next(&mut self) -> usize {
        while self.word == 0 {
            let Some(word) = self.words.next() else { return usize::MAX };
            (self.word, self.base) = (word ^ self.flip, self.base.wrapping_add(64));
        }
        let position = self.base + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        position
    }
}
