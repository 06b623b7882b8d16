//! A sum tree with eight children to a cache line.
//!
//! A parent is always recomputed from its children, never adjusted by a difference, so the tree is a
//! function of its present weights and cannot drift. Weights reach it already checked.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x4, f64x8, prelude::*, u64x4};
use rand::RngExt;

use crate::cpu::{prefetch, vectorized};
use crate::math::{self, pow2};
use crate::stream::BATCH;
use crate::{Result, Stream, Weight, memory};

const FAN: usize = 8;

/// Near the subnormal range, a share of the total would have too few bits, so sums are magnified.
const FAINT: f64 = pow2(-900);

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
struct Node([f64; FAN]);

impl Node {
    #[inline(always)]
    fn total(&self) -> f64 {
        let w = &self.0;
        ((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7]))
    }
}

#[inline(always)]
fn entries(level: &[Node]) -> &[f64] {
    bytemuck::cast_slice(level)
}

#[inline(always)]
fn entries_mut(level: &mut [Node]) -> &mut [f64] {
    bytemuck::cast_slice_mut(level)
}

/// The number of nodes in each level over `len` weights, from the leaves to the root.
fn level_lens(len: usize) -> impl Iterator<Item = usize> {
    let leaves = len.div_ceil(FAN).max(1);
    std::iter::successors(Some(leaves), |&nodes| (nodes > 1).then(|| nodes.div_ceil(FAN)))
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    /// From the leaves to the root, each padded with zeros to whole nodes.
    levels: Vec<Vec<Node>>,
    len: usize,
}

impl Default for Tree {
    fn default() -> Self {
        Self { levels: vec![vec![Node::default()]], len: 0 }
    }
}

impl Tree {
    pub fn weights(&self) -> &[f64] {
        &entries(&self.levels[0])[..self.len]
    }

    /// The weights, to be followed by a [`refresh`](Self::refresh) of those that were changed.
    pub fn weights_mut(&mut self) -> &mut [f64] {
        &mut entries_mut(&mut self.levels[0])[..self.len]
    }

    #[inline]
    pub fn total(&self) -> f64 {
        self.levels[self.levels.len() - 1][0].total()
    }

    pub fn extend<W: Weight>(&mut self, weights: &[W]) -> Result<()> {
        self.make_room(self.len + weights.len())?;
        // In pieces, so that the leaves are summed while they are in the cache.
        weights.chunks(1 << 14).for_each(|piece| self.append(piece));
        Ok(())
    }

    fn append<W: Weight>(&mut self, weights: &[W]) {
        let start = self.len;
        self.len += weights.len();
        let leaves = &mut self.levels[0];
        let (topping, rest) = weights.split_at(weights.len().min(leaves.len() * FAN - start));
        let (whole, tail) = rest.as_chunks::<FAN>();
        // Adding zero turns -0.0 into 0.0.
        let node = |weights: &[W], mut node: Node, from: usize| {
            node.0[from..].iter_mut().zip(weights).for_each(|(to, w)| *to = w.to_f64() + 0.0);
            node
        };
        if !topping.is_empty() {
            leaves[start / FAN] = node(topping, leaves[start / FAN], start % FAN);
        }
        vectorized!(_ => leaves.extend(whole.iter().map(|w| node(w, Node::default(), 0))));
        if !tail.is_empty() {
            leaves.push(node(tail, Node::default(), 0));
        }
        self.rebuild_from(start);
    }

    /// Adds a zero weight, which changes no sum.
    #[inline]
    pub fn grow(&mut self) -> Result<()> {
        if self.len == self.levels[0].len() * FAN {
            return self.extend(&[0.0]);
        }
        self.len += 1;
        Ok(())
    }

    /// Allocates for `len` weights first, so that running out of memory changes nothing.
    fn make_room(&mut self, len: usize) -> Result<()> {
        let depth = self.levels.len();
        let reserved = level_lens(len).enumerate().try_for_each(|(i, nodes)| {
            if i == self.levels.len() {
                self.levels.push(Vec::new());
            }
            let missing = nodes - self.levels[i].len();
            memory::reserve(&mut self.levels[i], missing)
        });
        reserved.inspect_err(|_| self.levels.truncate(depth))
    }

    /// Drops the weights from `len` on, which is at most the present length.
    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.levels.truncate(level_lens(len).count());
        self.levels[0].truncate(len.div_ceil(FAN).max(1));
        entries_mut(&mut self.levels[0])[len..].fill(0.0);
        self.rebuild_from(len);
    }

    /// Sizes the upper levels to the leaves, and recomputes all above the weights from `start` on.
    fn rebuild_from(&mut self, mut start: usize) {
        for depth in 1..self.levels.len() {
            let (lower, upper) = self.levels.split_at_mut(depth);
            let (below, level) = (&lower[depth - 1], &mut upper[0]);
            start = (start / FAN).min(level.len() * FAN);
            level.resize(below.len().div_ceil(FAN), Node::default());
            let (sums, padding) = entries_mut(level).split_at_mut(below.len());
            padding.fill(0.0);
            vectorized!(_ => sum_nodes(&below[start..], &mut sums[start..]));
        }
    }

    /// Changes one weight, and returns the new total.
    #[inline]
    pub fn set(&mut self, mut index: usize, mut sum: f64) -> f64 {
        for level in &mut self.levels {
            let (Node(w), i) = (&mut level[index / FAN], index % FAN);
            w[i] = sum;
            // `Node::total` to the bit, without reading back what was just written.
            let (pair, half) = ((i ^ 2) & 6, (i ^ 4) & 4);
            let other_half = (w[half] + w[half + 1]) + (w[half + 2] + w[half + 3]);
            sum = ((sum + w[i ^ 1]) + (w[pair] + w[pair + 1])) + other_half;
            index /= FAN;
        }
        sum
    }

    /// Recomputes all above the weights at `indices`, level by level so that cache misses overlap.
    pub fn refresh(&mut self, indices: &[usize]) {
        for depth in 1..self.levels.len() {
            let (lower, upper) = self.levels.split_at_mut(depth);
            let (below, sums) = (&lower[depth - 1], entries_mut(&mut upper[0]));
            if below.len() <= 2 * indices.len() {
                sum_nodes(below, sums);
                continue;
            }
            for index in indices {
                let node = index >> (FAN.ilog2() as usize * depth);
                sums[node] = below[node].total();
            }
        }
    }

    /// Draws an index from one word. The total is positive.
    #[inline]
    pub fn locate_one(&self, word: u64) -> usize {
        if self.total() < FAINT {
            let mut index = [0];
            self.locate(&[word], &mut index);
            return index[0];
        }
        let start = math::unit(word) * self.total();
        self.clamp(vectorized!(simd => walk(simd, &self.levels, start)))
    }

    /// Draws an index for each word, of at most [`BATCH`]. The total is positive.
    pub fn locate(&self, words: &[u64], out: &mut [usize]) {
        if self.total() < FAINT {
            vectorized!(simd => self.descend(simd, words, out, pow2(600)));
        } else if words.len() > 2 {
            vectorized!(simd => self.descend(simd, words, out, 1.0));
        } else {
            out.iter_mut().zip(words).for_each(|(index, &word)| *index = self.locate_one(word));
        }
    }

    /// Walks down level by level, four draws to a vector.
    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, words: &[u64], out: &mut [usize], magnify: f64) {
        let total = self.total() * magnify;
        let groups = words.len().div_ceil(4);
        // Clearing the large buffers would double the time of a short batch.
        let (mut few, mut many);
        let (nodes, rests): (&mut [[u64; 4]], &mut [[f64; 4]]) = if groups <= 4 {
            few = ([[0; 4]; 4], [[0.0; 4]; 4]);
            (&mut few.0[..groups], &mut few.1[..groups])
        } else {
            many = ([[0; 4]; BATCH / 4], [[0.0; 4]; BATCH / 4]);
            (&mut many.0[..groups], &mut many.1[..groups])
        };
        for (rest, &word) in rests.as_flattened_mut().iter_mut().zip(words) {
            *rest = math::unit(word) * total;
        }
        for level in self.levels.iter().rev() {
            if size_of_val(&level[..]) > 1 << 18 {
                nodes.as_flattened().iter().for_each(|&node| prefetch(level, node as usize));
            }
            for (nodes, rests) in nodes.iter_mut().zip(rests.iter_mut()) {
                step(simd, level, nodes, rests, magnify);
            }
        }
        out.iter_mut()
            .zip(nodes.as_flattened())
            .for_each(|(to, &at)| *to = self.clamp(at as usize));
    }

    /// Rounding can carry a descent past the last positive child of a node, to a zero or the padding.
    #[inline(always)]
    fn clamp(&self, index: usize) -> usize {
        match self.weights().get(index) {
            Some(&weight) if weight != 0.0 => index,
            _ => self.last_positive_up_to(index).unwrap_or(0),
        }
    }

    /// The last positive weight at or before `index`. There is one, unless a Python caller overwrote
    /// the weights between their check and the build.
    #[cold]
    fn last_positive_up_to(&self, index: usize) -> Option<usize> {
        let last_positive = |entries: &[f64]| entries.iter().rposition(|&sum| sum > 0.0);
        let (mut depth, mut end) = (0, self.len.min(index.saturating_add(1)));
        let found = loop {
            let start = end.checked_sub(1)? / FAN * FAN;
            match last_positive(&entries(&self.levels[depth])[start..end]) {
                Some(child) => break start + child,
                None => (depth, end) = (depth + 1, start / FAN),
            }
        };
        let mut below = self.levels[..depth].iter().rev();
        below.try_fold(found, |node, level| Some(node * FAN + last_positive(&level[node].0)?))
    }

    /// Draws without replacement, zeroing each weight drawn after handing it to `keep`. Enough of them are
    /// positive.
    ///
    /// The first occurrences in a batch of draws with replacement are exactly a successive sample.
    /// Zeroing them between batches keeps that quick, however skewed the weights.
    pub fn take(&mut self, stream: &mut Stream, out: &mut [usize], mut keep: impl FnMut(f64)) {
        const MOST: usize = 128;
        let (mut words, mut batch) = ([0; MOST], [0; MOST]);
        let (mut taken, mut len) = (0, MOST);
        out.fill(0);
        while taken < out.len() && len > 0 {
            len = len.min(MOST).min(out.len() - taken);
            stream.fill(&mut words[..len]);
            self.locate(&words[..len], &mut batch[..len]);
            let (start, weights) = (taken, self.weights_mut());
            for &index in &batch[..len] {
                let weight = std::mem::take(&mut weights[index]);
                if weight > 0.0 {
                    keep(weight);
                    out[taken] = index;
                    taken += 1;
                }
            }
            self.refresh(&out[start..taken]);
            len = 2 * (taken - start);
        }
    }
}

#[inline(always)]
fn sum_nodes(nodes: &[Node], sums: &mut [f64]) {
    sums.iter_mut().zip(nodes).for_each(|(sum, node)| *sum = node.total());
}

/// Walks one draw down. It makes the same three halvings as [`step`], to the bit, but for all eight
/// children at once: the last child with anything left is the one that halving finds.
#[inline(always)]
fn walk<S: Simd>(simd: S, levels: &[Vec<Node>], mut rest: f64) -> usize {
    let mut at = 0;
    for (depth, level) in levels.iter().enumerate().rev() {
        // Asking for all the children now overlaps the next cache miss with this one.
        if let Some(below) = levels[..depth].last().filter(|below| below.len() > 1 << 16) {
            (0..FAN).for_each(|child| prefetch(below, at * FAN + child));
        }
        let Some(Node(w)) = level.get(at) else { return usize::MAX };
        let (a, c) = (w[0] + w[1], w[4] + w[5]);
        let half = a + (w[2] + w[3]);
        let rests = f64x8::splat(simd, rest)
            - f64x8::load_array(simd, [0.0, 0.0, 0.0, 0.0, half, half, half, half])
            - f64x8::load_array(simd, [0.0, 0.0, a, a, 0.0, 0.0, c, c])
            - f64x8::load_array(simd, [0.0, w[0], 0.0, w[2], 0.0, w[4], 0.0, w[6]]);
        let child = (rests.simd_ge(0.0).to_bitmask() as u8 | 1).ilog2() as usize;
        (at, rest) = (at * FAN + child, rests[child]);
    }
    at
}

/// Moves four draws from their nodes to the children that hold what is left of them.
#[inline(always)]
fn step<S: Simd>(simd: S, level: &[Node], at: &mut [u64; 4], rests: &mut [f64; 4], magnify: f64) {
    let last = level.len() - 1;
    let mut nodes = [&level[last]; 4];
    let mut child = u64x4::load_array(simd, *at);
    for lane in 0..4 {
        match level.get(at[lane] as usize) {
            Some(node) => nodes[lane] = node,
            None => std::hint::cold_path(),
        }
    }
    // Transposed: `w[i]` holds child `i` of each of the four nodes.
    let zero = f64x4::splat(simd, 0.0);
    let mut w = [zero; FAN];
    for i in [0, 2, 4, 6] {
        let [a, b, c, d] = nodes;
        let ac = f64x4::load_array(simd, [a.0[i], a.0[i + 1], c.0[i], c.0[i + 1]]);
        let bd = f64x4::load_array(simd, [b.0[i], b.0[i + 1], d.0[i], d.0[i + 1]]);
        w[i] = f64x4::load_array(simd, [ac[0], bd[0], ac[2], bd[2]]) * magnify;
        w[i + 1] = f64x4::load_array(simd, [ac[1], bd[1], ac[3], bd[3]]) * magnify;
    }
    let mut rest = f64x4::load_array(simd, *rests);
    let mut halve = |left: f64x4<S>| {
        let right = rest.simd_ge(left);
        rest -= right.select(left, zero);
        child = child + child - right.to_vector().cast_unsigned();
        right
    };
    let first = halve((w[0] + w[1]) + (w[2] + w[3]));
    let second = halve(first.select(w[4] + w[5], w[0] + w[1]));
    halve(second.select(first.select(w[6], w[2]), first.select(w[4], w[0])));
    (*at, *rests) = (child.to_array(), rest.to_array());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overshoot_comes_back_to_the_last_positive_weight_from_any_distance() {
        let mut tree = Tree::default();
        tree.extend(&[0.0; 700]).unwrap();
        for last in 0..700 {
            tree.set(last, 1.0);
            for overshoot in [last, 699, usize::MAX] {
                assert_eq!(tree.clamp(overshoot), last);
            }
        }
    }
}
