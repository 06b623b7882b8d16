//! Carrying out a [`Draw`] with the cheapest engine: first all that can refuse it, then the draws.

use fearless_simd::Simd;
use rand::RngExt;

use crate::cells::Builder;
use crate::cpu::vectorized;
use crate::leaders::Leaders;
use crate::stream::for_each_batch;
use crate::tree::Tree;
use crate::{
    AliasTable, Draw, Error, Result, Scale, Stream, Weight, lookup, memory, narrow, parallel, race,
    search, weights,
};

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    /// A few from each of many short rows.
    Narrow,
    /// A few with replacement, or one without.
    Search,
    /// Many with replacement.
    Alias,
    /// A few without replacement: the search, skipping repeats.
    Redraw,
    /// A small share without replacement: the tree, or the sieved race.
    Thin,
    /// A large share without replacement.
    FullField,
}

/// From this many weights on, copying them into a tree costs more than the sieve does.
const TOO_WIDE_FOR_A_TREE: usize = 1 << 19;

impl Engine {
    /// The limits lie where the engines on either side take about the same time.
    #[inline]
    fn cheapest(Draw { count, replace, scale, width: rows, .. }: Draw, width: usize) -> Self {
        let narrow_up_to = match count {
            _ if rows.is_none() || scale == Scale::Log => 0,
            0..=1 => narrow::MOST_WEIGHTS / 2,
            2..=16 => narrow::MOST_WEIGHTS,
            17..=narrow::MOST_DRAWS if replace => narrow::MOST_WEIGHTS,
            _ => 0,
        };
        let redraw_up_to = match (scale, width) {
            (_, TOO_WIDE_FOR_A_TREE..) => 2500 + width / 2000,
            (Scale::Linear, 64..) => 2 + width / 200,
            (Scale::Log, 4096..) => 16 + width / 128,
            _ => (width / 16).min(2 + width / 24),
        };
        let thin_up_to = match (scale, width) {
            (Scale::Linear, 64..TOO_WIDE_FOR_A_TREE) => width / 4,
            (_, 4096..) => width / 8,
            _ => 0,
        };
        match replace {
            _ if width <= narrow_up_to => Self::Narrow,
            _ if count <= 1 => Self::Search,
            true if count <= 2 + width / 45 => Self::Search,
            true => Self::Alias,
            false if count <= redraw_up_to => Self::Redraw,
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
    rows: usize,
    /// For the engines that search, [`search::summary_len`] numbers for each row.
    summaries: memory::Small<f64, 4>,
}

impl<'a, W: Weight> Plan<'a, W> {
    #[inline]
    pub fn new(draw: Draw, weights: &'a [W]) -> Result<Self> {
        let (len, width) = (weights.len(), draw.width.unwrap_or(weights.len()));
        weights::check_len(width)?;
        if width == 0 {
            weights::require_positive(distinct(draw), 0)?;
        }
        let rows = if len == width { 1 } else { len / width };
        if rows * width != len {
            return Err(Error::Mismatch(format!("{len} weights are not whole rows of {width}")));
        }
        let engine = Engine::cheapest(draw, width);
        let searches = matches!(engine, Engine::Search | Engine::Redraw);
        let summary_len = if searches { search::summary_len(width) } else { 0 };
        let mut summaries = memory::small_zeroed(rows * summary_len)?;
        let threads = parallel::threads(len / 4, draw.workers);
        parallel::by_rows(rows, &mut summaries, threads, |rows, summaries| {
            let weights = &weights[rows.start * width..rows.end * width];
            vectorized!(simd => check_rows(simd, draw, weights, width, summaries))
                .map_err(|(row, error)| explain(draw, error, rows.start + row))
        })?;
        Ok(Self { draw, engine, weights, width, rows, summaries })
    }

    /// The number of draws over all rows, which stops at `usize::MAX`.
    pub fn draws(&self) -> usize {
        self.rows.saturating_mul(self.draw.count)
    }

    /// Roughly how long [`fill`](Self::fill) takes.
    pub fn nanoseconds(&self) -> usize {
        let (for_a_weight, for_a_draw) = match self.engine {
            Engine::Narrow => (1, 2 + self.width / 4),
            Engine::Search => (0, 30 + self.width.min(weights::BLOCK) / 2),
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
        if self.engine == Engine::Alias && self.rows == 1 {
            let table = AliasTable::with_scale(self.weights, scale)?;
            table.par_sample_into(&mut stream.clone(), out, workers);
            return Ok(());
        }
        let threads = parallel::threads(self.nanoseconds() / 3, workers);
        parallel::by_rows(self.rows, out, threads, |rows, out| {
            let (first_row, weights) =
                (rows.start, &self.weights[rows.start * width..rows.end * width]);
            match self.engine {
                Engine::Narrow => {
                    narrow::fill(self.draw, weights, width, stream.ahead(first_row * count), out);
                    Ok(())
                }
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
    fn summary(&self, row: usize) -> &[f64] {
        let len = search::summary_len(self.width);
        &self.summaries[row * len..][..len]
    }

    #[inline(always)]
    fn search_row<S: Simd>(&self, simd: S, row: usize, word: u64) -> usize {
        search::draw(simd, self.row(row), self.draw.scale, self.summary(row), word)
    }

    fn search(&self, mut stream: Stream, first_row: usize, out: &mut [usize]) -> Result<()> {
        let mut rows = parallel::row_of_each_draw(0, self.draw.count);
        for_each_batch(&mut stream, out, |words, out| {
            out.iter_mut().zip(&mut rows).for_each(|(to, row)| *to = first_row + row);
            vectorized!(simd => self.search_rows(simd, words, out));
        });
        Ok(())
    }

    /// Replaces each row by a draw from it.
    #[inline(always)]
    fn search_rows<S: Simd>(&self, simd: S, words: &[u64], rows: &mut [usize]) {
        const LEAD: usize = 3;
        let is_far = self.width > weights::BLOCK && size_of_val(self.weights) > 1 << 20;
        for i in 0..rows.len() {
            if is_far && let Some(&row) = rows.get(i + LEAD) {
                search::prefetch(self.row(row), self.summary(row), words[i + LEAD]);
            }
            rows[i] = self.search_row(simd, rows[i], words[i]);
        }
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
        if self.draw.scale == Scale::Linear && self.width < TOO_WIDE_FOR_A_TREE {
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

/// Checks rows, and writes their summaries if there is room for any. An error comes with its row.
#[inline(always)]
fn check_rows<S: Simd, W: Weight>(
    simd: S,
    draw: Draw,
    mut weights: &[W],
    width: usize,
    mut summaries: &mut [f64],
) -> Result<(), (usize, Error)> {
    /// Short rows are checked this many at once, which settles those without a zero.
    const GROUP: usize = 64;
    let (mut number, summary_len) = (0, search::summary_len(width));
    while let Some(row) = weights.get(..width) {
        if summaries.is_empty()
            && number % GROUP == 0
            && (distinct(draw)..GROUP).contains(&width)
            && let Some(group) = weights.get(..GROUP * width)
            && weights::count_positive(group, draw.scale) == Ok(group.len())
        {
            (weights, number) = (&weights[group.len()..], number + GROUP);
            continue;
        }
        let summary = summaries.split_off_mut(..summary_len).unwrap_or_default();
        check_row(simd, draw, row, summary).map_err(|error| (number, error))?;
        (weights, number) = (&weights[width..], number + 1);
    }
    Ok(())
}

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
