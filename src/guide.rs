//! A shortcut for very many draws from a [`Tree`], which changes none of them.
//!
//! The words are cut into equal ranges. A higher word never draws a lower index, so where both ends
//! of a range draw the same one, all of its words do.

use crate::stream::BATCH;
use crate::tree::Tree;
use crate::{Result, memory};

/// Marks a range that draws several indices. No index is this high.
const UNDECIDED: u32 = u32::MAX;

/// So that a guide takes at most a megabyte.
const MOST_RANGES: usize = 1 << 18;

pub(crate) struct Guide<'a> {
    tree: &'a Tree,
    /// What a word draws, by its leading bits.
    indices: Vec<u32>,
}

impl<'a> Guide<'a> {
    /// A guide, if it pays for so many `draws`. The total is positive.
    #[inline]
    pub fn worth_making(tree: &'a Tree, draws: usize) -> Result<Option<Self>> {
        let weights = tree.weights();
        let most = (draws / 8).min(weights.len().saturating_mul(64)).min(MOST_RANGES);
        if most < 128 {
            return Ok(None);
        }
        // A weight spoils one range, or its share of one if it is lighter.
        let (ranges, stride) = (1 << most.ilog2(), weights.len() / 128 + 1);
        let spoils = |weight: &f64| (weight / tree.total() * ranges as f64).min(1.0);
        let undecided = weights.iter().step_by(stride).map(spoils).sum::<f64>() * stride as f64;
        (undecided < 0.5 * ranges as f64).then(|| Self::new(tree, ranges)).transpose()
    }

    /// `ranges` is a power of two, from 2 on.
    fn new(tree: &'a Tree, ranges: usize) -> Result<Self> {
        let (mut indices, step) = (memory::zeroed(ranges)?, 1u64 << (64 - ranges.ilog2()));
        let (mut ends, mut drawn) = ([0; BATCH], [0; BATCH]);
        let (mut end, mut previous) = (0u64, tree.locate_one(0));
        for indices in indices.chunks_mut(BATCH) {
            for word in &mut ends[..indices.len()] {
                end = end.saturating_add(step);
                *word = end;
            }
            tree.locate(&ends[..indices.len()], &mut drawn[..indices.len()]);
            for (index, &at_end) in indices.iter_mut().zip(&drawn) {
                *index = if at_end == previous { at_end as u32 } else { UNDECIDED };
                previous = at_end;
            }
        }
        Ok(Self { tree, indices })
    }

    /// The same as [`Tree::locate`].
    pub fn locate(&self, words: &[u64], out: &mut [usize]) {
        let shift = 64 - self.indices.len().ilog2();
        let (mut places, mut open_words, mut open) = ([0; BATCH], [0; BATCH], 0);
        for (place, (drawn, &word)) in out.iter_mut().zip(words).enumerate() {
            let index = self.indices[(word >> shift) as usize];
            (places[open % BATCH], open_words[open % BATCH]) = (place as u16, word);
            (*drawn, open) = (index as usize, open + usize::from(index == UNDECIDED));
        }
        memory::on_stack::<_, BATCH, _>(open, |found| {
            self.tree.locate(&open_words[..open], found);
            places.iter().zip(found).for_each(|(&place, index)| out[usize::from(place)] = *index);
        });
    }
}
