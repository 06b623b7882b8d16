//! Weights used once, by row too: picks the cheapest engine for the job.

use rand::Rng;

use crate::cells::{self, Builder};
use crate::cpu::vectorized;
use crate::race::{self, Leaders};
use crate::stream::for_each_batch;
use crate::tree::Tree;
use crate::{AliasTable, Error, Result, Scale, Stream, Weight, memory, parallel, search, weights};

/// A draw from weights that are used once. It builds nothing that the call does not pay back.
///
/// It costs O(n + k) for k draws, takes two words from the generator, and gives the same result for
/// any number of workers. A zero weight is never drawn.
///
/// ```
/// use drawlots::{Draw, Scale};
///
/// let mut rng = rand::rng();
/// assert_eq!(Draw::with_replacement(3).sample(&mut rng, &[0, 7, 0])?, [1, 1, 1]);
///
/// let logits = [0.0, -1e30, f64::NEG_INFINITY, f64::NEG_INFINITY, -900.0, 900.0];
/// let two_a_row = Draw::without_replacement(2).scale(Scale::Log).rows(3);
/// assert_eq!(two_a_row.sample(&mut rng, &logits)?, [0, 1, 2, 1]);
/// # Ok::<(), drawlots::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Draw {
    count: usize,
    replace: bool,
    scale: Scale,
    width: Option<usize>,
    workers: usize,
}

impl Draw {
    /// `count` independent draws.
    pub fn with_replacement(count: usize) -> Self {
        Self { count, replace: true, scale: Scale::Linear, width: None, workers: 1 }
    }

    /// `count` distinct indices in draw order: each next one is drawn in proportion to its weight
    /// among those left. An item's chance of being in the sample is not proportional to its weight.
    pub fn without_replacement(count: usize) -> Self {
        Self { replace: false, ..Self::with_replacement(count) }
    }

    /// Says whether the numbers are weights, which is the default, or log-weights.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Reads the weights as rows of `width`, and makes the draws from each row in turn.
    pub fn rows(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Allows up to `workers` threads. They share out rows, or one row's draws with replacement.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Makes the draws: `count` indices for each row.
    ///
    /// # Errors
    /// [`Error::InvalidWeight`], [`Error::NothingPositive`] or [`Error::TooFewPositive`], inside
    /// [`Error::InRow`] if there are rows. [`Error::Mismatch`] if the weights are not whole rows,
    /// [`Error::TooManyWeights`] or [`Error::OutOfMemory`].
    pub fn sample<R, W>(self, rng: &mut R, weights: &[W]) -> Result<Vec<usize>>
    where
        R: Rng + ?Sized,
        W: Weight,
    {
        let checked = self.check(weights)?;
        let mut out = memory::zeroed(checked.rows.saturating_mul(self.count))?;
        checked.fill(&Stream::private(rng), &mut out)?;
        Ok(out)
    }

    /// Does all that can refuse the weights, before any randomness is used.
    pub(crate) fn check<W: Weight>(self, weights: &[W]) -> Result<Checked<'_, W>> {
        let width = self.width.unwrap_or(weights.len());
        weights::check_len(width)?;
        if width == 0 {
            weights::require_positive(if self.replace { 0 } else { self.count }, 0)?;
        }
        if !weights.len().is_multiple_of(width) {
            let len = weights.len();
            return Err(Error::Mismatch(format!("{len} weights are not whole rows of {width}")));
        }
        let rows = weights.len() / width;
        let engine = Engine::cheapest(self, width);
        let summary_len = if engine == Engine::Search { search::summary_len(width) } else { 0 };
        let mut summaries = memory::zeroed(rows * summary_len)?;
        let piece = parallel::piece_len(rows, weights.len() / 4, self.workers);
        let mut left = &mut summaries[..];
        let pieces = weights.chunks(piece * width).enumerate().map(|(i, weights)| {
            let summaries = left.split_off_mut(..weights.len() / width * summary_len);
            (i * piece, weights, summaries.expect("each row has a summary"))
        });
        parallel::run(pieces, |(first_row, weights, summaries)| {
            vectorized!(simd => {
            for (i, row) in weights.chunks(width).enumerate() {
                let outcome = if engine == Engine::Search {
                    let summary = &mut summaries[i * summary_len..][..summary_len];
                    search::summarize(simd, row, self.scale, summary)
                } else {
                    let distinct = if self.replace { 0 } else { self.count };
                    weights::count_positive(row, self.scale)
                        .and_then(|positive| weights::require_positive(distinct, positive))
                };
                if let Err(error) = outcome {
                    return Err(self.explain(error, first_row + i));
                }
            }
            Ok(())
            })
        })?;
        Ok(Checked { draw: self, engine, weights, width, rows, summaries })
    }

    #[cold]
    fn explain(self, mut error: Error, row: usize) -> Error {
        if error == Error::NothingPositive && !self.replace && self.count > 0 {
            error = Error::TooFewPositive { requested: self.count, positive: 0 };
        }
        if self.width.is_some() { error.in_row(row) } else { error }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    /// A few with replacement, or one without.
    Search,
    /// Many with replacement.
    Alias,
    /// A small share without replacement.
    Tree,
    /// A small share of log-weights.
    Sieve,
    /// A large share without replacement.
    FullField,
}

impl Engine {
    /// The limits lie where the engines on either side take about the same time.
    fn cheapest(Draw { count, replace, scale, .. }: Draw, width: usize) -> Self {
        match replace {
            _ if count <= 1 => Self::Search,
            true if count <= 2 + width / 12 => Self::Search,
            true => Self::Alias,
            false if count > width / 4 || width < 64 => Self::FullField,
            false if scale == Scale::Linear => Self::Tree,
            false if count + 8 <= width / if width < 4096 { 32 } else { 8 } => Self::Sieve,
            false => Self::FullField,
        }
    }
}

/// Weights that have passed for a [`Draw`].
pub(crate) struct Checked<'a, W> {
    draw: Draw,
    engine: Engine,
    weights: &'a [W],
    width: usize,
    rows: usize,
    summaries: Vec<f64>,
}

impl<W: Weight> Checked<'_, W> {
    /// Roughly how long [`fill`](Self::fill) takes.
    pub fn nanoseconds(&self) -> usize {
        let (for_a_weight, for_a_draw) = match self.engine {
            Engine::Search => (0, 30),
            Engine::Alias => (3, 3),
            Engine::Tree => (1, 50),
            Engine::Sieve => (2, 20),
            Engine::FullField => (6, 4),
        };
        let draws = self.rows.saturating_mul(self.draw.count);
        draws.saturating_mul(for_a_draw).saturating_add(self.weights.len() * for_a_weight)
    }

    /// Writes every row's draws to `out`. A row's words depend on its number alone.
    pub fn fill(&self, stream: &Stream, out: &mut [usize]) -> Result<()> {
        let Draw { count, scale, workers, .. } = self.draw;
        if out.is_empty() {
            return Ok(());
        }
        if self.engine == Engine::Alias && self.rows == 1 {
            let table = AliasTable::with_scale(self.weights, scale)?;
            table.par_sample_into(&mut stream.clone(), out, workers);
            return Ok(());
        }
        let piece = parallel::piece_len(self.rows, self.nanoseconds() / 3, workers);
        let pieces = self.weights.chunks(piece * self.width).zip(out.chunks_mut(piece * count));
        parallel::run(pieces.enumerate(), |(i, (weights, out))| {
            let first_row = i * piece;
            match self.engine {
                Engine::Search => self.search(stream.ahead(first_row * count), first_row, out),
                Engine::Alias => self.alias(stream.ahead(first_row * count), weights, out),
                Engine::Tree | Engine::Sieve => self.few(stream, first_row, weights, out),
                Engine::FullField => {
                    let stream = stream.ahead(first_row * self.width);
                    race::full_field(&stream, weights, self.width, scale, out)
                }
            }
        })
    }

    fn search(&self, mut stream: Stream, mut row: usize, out: &mut [usize]) -> Result<()> {
        let (Draw { count, scale, .. }, width) = (self.draw, self.width);
        let (summary_len, mut made) = (search::summary_len(width), 0);
        for_each_batch(&mut stream, out, |words, out| {
            vectorized!(simd => for (drawn, &word) in out.iter_mut().zip(words) {
                let summary = &self.summaries[row * summary_len..][..summary_len];
                let weights = &self.weights[row * width..][..width];
                *drawn = search::draw(simd, weights, scale, summary, word);
                (row, made) = if made + 1 == count { (row + 1, 0) } else { (row, made + 1) };
            });
        });
        Ok(())
    }

    fn alias(&self, mut stream: Stream, weights: &[W], out: &mut [usize]) -> Result<()> {
        let (mut builder, mut table) = (Builder::default(), memory::zeroed(self.width)?);
        for (row, out) in weights.chunks(self.width).zip(out.chunks_mut(self.draw.count)) {
            vectorized!(simd => builder.build(simd, row, self.draw.scale, &mut table))?;
            cells::fill(&table, &mut stream, out);
        }
        Ok(())
    }

    fn few(
        &self,
        stream: &Stream,
        first_row: usize,
        weights: &[W],
        out: &mut [usize],
    ) -> Result<()> {
        let (Draw { count, scale, .. }, mut tree) = (self.draw, Tree::default());
        for (i, (row, out)) in weights.chunks(self.width).zip(out.chunks_mut(count)).enumerate() {
            let mut stream = stream.child((first_row + i) as u64);
            if self.engine == Engine::Tree {
                tree.truncate(0);
                tree.extend(row)?;
                if tree.total().is_finite() {
                    tree.take(&mut stream, out, drop);
                    continue;
                }
            }
            // This also serves weights whose total overflows.
            let mut leaders = Leaders::new(count);
            leaders.race(&stream, row, scale)?;
            out.fill(0);
            out.iter_mut().zip(leaders.ranked()?).for_each(|(to, &(_, index))| *to = index);
        }
        Ok(())
    }
}
