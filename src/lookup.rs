//! Bulk draws that take one word and one read of a table each.
//!
//! Words are made well before they are used. That leaves time to fetch their part of the table, and
//! lets the processor make words and draws side by side.

use fearless_simd::Simd;
use rand::{Rng, RngExt};

use crate::Stream;
use crate::cpu::vectorized;
use crate::philox::Vectors;
use crate::stream::for_each_batch;

/// A table to draw from. Draws are numbered from 0 in each call.
pub(crate) trait Lookup: Copy {
    /// Whether it is large enough for prefetching to pay.
    fn is_far(self) -> bool;
    /// Starts loading what [`draw`](Self::draw) will read.
    fn prefetch(self, number: usize, word: u64);
    fn draw(self, number: usize, word: u64) -> usize;
}

/// How many draws ahead a word is made.
const LEAD: usize = 128;

pub(crate) fn fill<R: Rng + ?Sized>(table: impl Lookup, rng: &mut R, out: &mut [usize]) {
    if out.len() > LEAD {
        return vectorized!(_ => run(table, rng, out, 0, LEAD / 2, |rng, words| rng.fill(words)));
    }
    for_each_batch(rng, out, |words, out| vectorized!(_ => draw_few(table, words, out)));
}

/// Gives the same draws as [`fill`]. Philox keeps only the vector units busy and a draw only the
/// others, so in short turns the draws come almost free.
pub(crate) fn fill_overlapped(table: impl Lookup, stream: &mut Stream, out: &mut [usize]) {
    if out.len() <= LEAD {
        return fill(table, stream, out);
    }
    // A group of words starts where a block does.
    let first = stream.position() as usize % 2;
    if first == 1 {
        out[0] = table.draw(0, stream.next_u64());
    }
    vectorized!(simd => run_on_vectors(simd, table, stream, &mut out[first..], first));
}

#[inline(always)]
fn run_on_vectors<S: Simd>(
    simd: S,
    table: impl Lookup,
    stream: &mut Stream,
    out: &mut [usize],
    first: usize,
) {
    let vectors = Vectors::new(simd, stream.seed());
    run(
        table,
        stream,
        out,
        first,
        Vectors::<S>::GROUP,
        #[inline(always)]
        |stream, words| {
            let block = stream.reserve(words.len()).position() / 2;
            vectors.group(block, |i, word| words[i] = word);
        },
    );
}

/// Makes at least [`LEAD`] draws, from number `first` on. `make` gives words in turns of `step`,
/// which divides half of that.
#[inline(always)]
fn run<R: Rng + ?Sized>(
    table: impl Lookup,
    rng: &mut R,
    out: &mut [usize],
    first: usize,
    step: usize,
    mut make: impl FnMut(&mut R, &mut [u64]),
) {
    const RING: usize = 2 * LEAD;
    let (far, len, mut ring) = (table.is_far(), out.len(), [0; RING]);
    // The newest words are not asked for yet, since waiting for them would stall the draws.
    let asked = LEAD - step;
    rng.fill(&mut ring[..LEAD]);
    if far {
        (0..asked).for_each(|i| table.prefetch(first + i, ring[i]));
    }
    let mut done = 0;
    for out in out[..len - LEAD].chunks_exact_mut(step) {
        if far {
            let soon = &ring[(done + asked) % RING..][..step];
            (0..step).for_each(|i| table.prefetch(first + done + asked + i, soon[i]));
        }
        make(rng, &mut ring[(done + LEAD) % RING..][..step]);
        draw_each(table, first + done, &ring[done % RING..][..step], out);
        done += step;
    }
    rng.fill(&mut ring[(done + LEAD) % RING..][..len - done - LEAD]);
    if far {
        (done + asked..len).for_each(|i| table.prefetch(first + i, ring[i % RING]));
    }
    (done..len).for_each(|i| out[i] = table.draw(first + i, ring[i % RING]));
}

#[inline(always)]
fn draw_few(table: impl Lookup, words: &[u64], out: &mut [usize]) {
    if table.is_far() {
        words.iter().enumerate().for_each(|(i, &word)| table.prefetch(i, word));
    }
    draw_each(table, 0, words, out);
}

#[inline(always)]
fn draw_each(table: impl Lookup, first: usize, words: &[u64], out: &mut [usize]) {
    for (i, (drawn, &word)) in out.iter_mut().zip(words).enumerate() {
        *drawn = table.draw(first + i, word);
    }
}
