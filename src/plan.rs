//! Carrying out a [`Draw`] with the cheapest engine: first all that can refuse it, then the draws.

use fearless_simd::Simd;
use rand::RngExt;

use crate::cells::Builder;
use crate::cpu::vectorized;
use crate::leaders::Leaders;
use crate::stream::for_each_batch;
use crate::tree::Tree;
use crate::{
    AliasTable, Draw, Error, Result, Scale, Stream, Weight, lookup, memory, parallel, race, search,
    weights,
};

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    /// A few with replacement, or one without.
    Search,
    /// Many with replacement.
    Alias,
    /// A few without replacement: the search, skipping repeats.
    Redraw,
    /// A small share without replacement: the tree, or for log-weights the sieved race.
    Thin,
    /// A large share without replacement.
    FullField,
}

impl Engine {
    /// The limits lie where the engines on either side take about the same time.
    fn cheapest(Draw { count, replace, scale, .. }: Draw, width: usize) -> Self {
        let thin_up_to = match (scale, width) {
            (Scale::Linear, 64..) => width / 4,
            (Scale::Log, 4096..) => width / 8,
            _ => 0,
        };
        match replace {
            _ if count <= 1 => Self::Search,
            true if count <= 2 + width / 12 => Self::Search,
            true => Self::Alias,
            false if count <= (width / 16).min(16 + width / 128) => Self::Redraw,
            false if count <= thin_up_to => Self::Thin,
            false => Self::FullField,
        }
    }
}

/// A draw whose weights have passed, and which has used no randomness yet.
pub(crate) struct Plan<'a, W> {
    draw: Draw,
    engine: Engine,
    weights: &'a [W],
    width: usize,
    /// For the engines that search, [`search::summary_len`] numbers for each row.
    summaries: Vec<f64>,
}

impl<'a, W: Weight> Plan<'a, W> {
    pub fn new(draw: Draw, weights: &'a [W]) -> Result<Self> {
        let (len, width) = (weights.len(), draw.width.unwrap_or(weights.len()));
        weights::check_len(width)?;
        if width == 0 {
            weights::require_positive(distinct(draw), 0)?;
        }
        if !len.is_multiple_of(width) {
            return Err(Error::Mismatch(format!("{len} weights are not whole rows of {width}")));
        }
        let (rows, engine) = (len / width, Engine::cheapest(draw, width));
        let searches = matches!(engine, Engine::Search | Engine::Redraw);
        let summary_len = if searches { search::summary_len(width) } else { 0 };
        let mut summaries = memory::zeroed(rows * summary_len)?;
        let (piece, mut left) =
            (parallel::piece_len(rows, len / 4, draw.workers), &mut summaries[..]);
        let pieces = weights.chunks(piece * width).enumerate().map(|(i, weights)| {
            let summaries = left.split_off_mut(..weights.len() / width * summary_len);
            (i * piece, weights, summaries.unwrap_or_default())
        });
        parallel::run(pieces, |(first_row, weights, summaries)| {
            vectorized!(simd => {
                for (i, row) in weights.chunks(width).enumerate() {
                    let summary = &mut summaries[i * summary_len..][..summary_len];
                    check_row(simd, draw, row, summary).map_err(|e| explain(draw, e, first_row + i))?;
                }
                Ok(())
            })
        })?;
        Ok(Self { draw, engine, weights, width, summaries })
    }

    fn rows(&self) -> usize {
        self.weights.len() / self.width
    }

    /// The number of draws over all rows, which stops at `usize::MAX`.
    pub fn draws(&self) -> usize {
        self.rows().saturating_mul(self.draw.count)
    }

    /// Roughly how long [`fill`](Self::fill) takes.
    pub fn nanoseconds(&self) -> usize {
        let (for_a_weight, for_a_draw) = match self.engine {
            Engine::Search => (0, 30),
            Engine::Alias => (3, 3),
            // A redraw may end as a thin draw.
            Engine::Redraw | Engine::Thin => (1, 50),
            Engine::FullField => (6, 6),
        };
        self.draws().saturating_mul(for_a_draw).saturating_add(self.weights.len() * for_a_weight)
    }

    /// Writes every row's draws to `out`. A row's words depend on its number alone.
    pub fn fill(&self, stream: &Stream, out: &mut [usize]) -> Result<()> {
        let (Draw { count, scale, workers, .. }, width) = (self.draw, self.width);
        if out.is_empty() {
            return Ok(());
        }
        if self.engine == Engine::Alias && self.rows() == 1 {
            let table = AliasTable::with_scale(self.weights, scale)?;
            table.par_sample_into(&mut stream.clone(), out, workers);
            return Ok(());
        }
        let piece = parallel::piece_len(self.rows(), self.nanoseconds() / 3, workers);
        let pieces = self.weights.chunks(piece * width).zip(out.chunks_mut(piece * count));
        parallel::run(pieces.enumerate(), |(i, (weights, out))| {
            let first_row = i * piece;
            match self.engine {
                Engine::Search => self.search(stream.ahead(first_row * count), first_row, out),
                Engine::Alias => self.alias(stream.ahead(first_row * count), weights, out),
                Engine::Redraw | Engine::Thin => self.row_by_row(stream, first_row, out),
                Engine::FullField => {
                    race::full_field(&stream.ahead(first_row * width), weights, width, scale, out)
                }
            }
        })
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[W] {
        &self.weights[row * self.width..][..self.width]
    }

    #[inline(always)]
    fn search_row<S: Simd>(&self, simd: S, row: usize, word: u64) -> usize {
        let len = search::summary_len(self.width);
        search::draw(
            simd,
            self.row(row),
            self.draw.scale,
            &self.summaries[row * len..][..len],
            word,
        )
    }

    fn search(&self, mut stream: Stream, mut row: usize, out: &mut [usize]) -> Result<()> {
        let mut made = 0;
        for_each_batch(&mut stream, out, |words, out| {
            vectorized!(simd => for (drawn, &word) in out.iter_mut().zip(words) {
                *drawn = self.search_row(simd, row, word);
                (row, made) = if made + 1 == self.draw.count { (row + 1, 0) } else { (row, made + 1) };
            });
        });
        Ok(())
    }

    fn alias(&self, mut stream: Stream, weights: &[W], out: &mut [usize]) -> Result<()> {
        let (mut builder, mut table) = (Builder::default(), memory::zeroed(self.width)?);
        for (row, out) in weights.chunks(self.width).zip(out.chunks_mut(self.draw.count)) {
            vectorized!(simd => builder.build(simd, row, self.draw.scale, &mut table))?;
            lookup::fill_overlapped(&table[..], &mut stream, out);
        }
        Ok(())
    }

    /// Each row uses a varying number of words, from a child stream of its own.
    fn row_by_row(&self, stream: &Stream, first_row: usize, out: &mut [usize]) -> Result<()> {
        let redraws = self.engine == Engine::Redraw;
        let mut seen = memory::zeroed(if redraws { self.width.div_ceil(64) } else { 0 })?;
        for (row, out) in (first_row..).zip(out.chunks_mut(self.draw.count)) {
            let mut stream = stream.child(row as u64);
            if redraws {
                self.redraw(&mut stream, row, out, &mut seen)?;
                out.iter().for_each(|index| seen[index / 64] = 0);
            } else {
                self.thin(&mut stream, row, out)?;
            }
        }
        Ok(())
    }

    /// The first occurrences among draws with replacement are a successive sample. If repeats prevail,
    /// it goes on with a fresh successive sample, in which the new items are in the right order too.
    fn redraw(
        &self,
        stream: &mut Stream,
        row: usize,
        out: &mut [usize],
        seen: &mut [u64],
    ) -> Result<()> {
        let (wanted, mut taken) = (out.len(), 0);
        let mut keep_new = |drawn: &[u64]| {
            for &index in drawn {
                let (word, bit) = (&mut seen[index as usize / 64], 1 << (index % 64));
                if *word & bit == 0 && taken < wanted {
                    (*word, out[taken], taken) = (*word | bit, index as usize, taken + 1);
                }
            }
            taken
        };
        let (mut batch, mut found, mut tried) = ([0; 32], 0, 0);
        while found < wanted && tried <= 3 * found + 8 {
            let batch = &mut batch[..(wanted - found).min(32)];
            stream.fill(batch);
            vectorized!(simd => for word in batch.iter_mut() {
                *word = self.search_row(simd, row, *word) as u64;
            });
            (found, tried) = (keep_new(batch), tried + batch.len());
        }
        if found < wanted {
            let mut fresh = memory::zeroed(wanted)?;
            self.thin(stream, row, &mut fresh)?;
            found = fresh.into_iter().fold(found, |_, index| keep_new(&[index as u64]));
        }
        // Only a Python caller who overwrites the weights meanwhile can leave some over.
        out[found..].fill(0);
        Ok(())
    }

    fn thin(&self, stream: &mut Stream, row: usize, out: &mut [usize]) -> Result<()> {
        if self.draw.scale == Scale::Linear {
            let mut tree = Tree::with_room(self.width)?;
            tree.extend(self.row(row))?;
            if tree.total().is_finite() {
                tree.take(stream, out, &mut []);
                return Ok(());
            }
        }
        // This also serves weights whose total overflows.
        let mut leaders = Leaders::new(out.len());
        leaders.race(stream, self.row(row), self.draw.scale)?;
        out.fill(0);
        out.iter_mut().zip(leaders.ranked()?).for_each(|(to, &(_, index))| *to = index);
        Ok(())
    }
}

/// The number of positive weights that a row needs, besides being one at least.
fn distinct(draw: Draw) -> usize {
    if draw.replace { 0 } else { draw.count }
}

/// Checks a row, and writes its summary if there is room for one.
#[inline(always)]
fn check_row<S: Simd, W: Weight>(
    simd: S,
    draw: Draw,
    row: &[W],
    summary: &mut [f64],
) -> Result<()> {
    if summary.is_empty() {
        return weights::require_positive(
            distinct(draw),
            weights::count_positive(row, draw.scale)?,
        );
    }
    search::summarize(simd, row, draw.scale, summary)?;
    // The summary shows that one is positive, and the count can stop as soon as it is enough.
    let (mut positive, mut parts) = (0, row.chunks(256));
    while distinct(draw) > positive.max(1) {
        match parts.next() {
            Some(part) => positive += weights::count_positive(part, draw.scale)?,
            None => return weights::require_positive(draw.count, positive),
        }
    }
    Ok(())
}

#[cold]
fn explain(draw: Draw, mut error: Error, row: usize) -> Error {
    if error == Error::NothingPositive && distinct(draw) > 0 {
        error = Error::TooFewPositive { requested: draw.count, positive: 0 };
    }
    if draw.width.is_some() { error.in_row(row) } else { error }
}
