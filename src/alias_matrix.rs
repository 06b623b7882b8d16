//! One alias table a row, all in one block of memory.

use std::ops::Range;

use rand::Rng;

use crate::cells::{self, Builder, Layout};
use crate::cpu::{prefetch, vectorized};
use crate::error::same_len;
use crate::saved::{Kind, Reader, Writer, ensure};
use crate::stream::{BATCH, for_each_batch};
use crate::{Error, Result, Scale, Stream, Weight, memory, parallel, weights};

/// Set in the offset of a row that has nothing positive.
const EMPTY: u64 = 1 << 63;

/// What a draw gives for the entry that it picks.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Columns {
    PositionInRow,
    PositionInData,
    Listed(Vec<u32>),
}

/// Draws a column from any row of a matrix in O(1): a step of a walk on a weighted graph.
///
/// Each row is as exact as an [`AliasTable`](crate::AliasTable), and rows may be empty or all zero.
/// It holds 8 bytes a row and 8 an entry, or 12 with column indices.
///
/// ```
/// use drawlots::AliasMatrix;
///
/// // 0 -> 1 -> 2, where the walk ends.
/// let graph = AliasMatrix::from_csr(&[0, 1, 2, 2], Some(&[1, 2]), &[0.5, 3.0], 1)?;
/// let end = usize::MAX;
/// let mut next = [0; 4];
/// graph.sample_into(&mut rand::rng(), &[0, 1, 2, end], Some(end), &mut next)?;
/// assert_eq!(next, [1, 2, end, end]);
/// # Ok::<(), drawlots::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AliasMatrix {
    offsets: Vec<u64>,
    cells: Vec<u64>,
    columns: Columns,
    has_empty_row: bool,
}

impl AliasMatrix {
    /// Builds from a row-major matrix of `rows` equal rows, in O(n) on at most `workers` threads.
    ///
    /// # Errors
    /// [`Error::InvalidWeight`] or [`Error::TooManyWeights`] inside [`Error::InRow`];
    /// [`Error::Mismatch`] if the weights are not that many equal rows; [`Error::OutOfMemory`].
    pub fn from_dense<W: Weight>(weights: &[W], rows: usize, workers: usize) -> Result<Self> {
        let (len, width) = (weights.len(), weights.len() / rows.max(1));
        if rows * width != len {
            return Err(Error::Mismatch(format!("{len} weights are not {rows} equal rows")));
        }
        let offsets = (0..rows.saturating_add(1)).map(|row| (row * width) as u64);
        Self::build(memory::collect(offsets)?, Columns::PositionInRow, weights, workers)
    }

    /// Builds from compressed sparse rows, in O(n) on at most `workers` threads.
    ///
    /// Row `r` has the entries `indptr[r]..indptr[r + 1]`. A draw gives the entry's value in
    /// `indices`, or without them its position in `data`. The chances of repeated columns add up.
    ///
    /// # Errors
    /// [`Error::Mismatch`] unless `indptr` rises from 0 to the length of `data`, and `indices` has that
    /// length and fits in `u32`. Else as for [`from_dense`](Self::from_dense).
    pub fn from_csr<I, W>(
        indptr: &[I],
        indices: Option<&[I]>,
        data: &[W],
        workers: usize,
    ) -> Result<Self>
    where
        I: Copy + std::fmt::Display + TryInto<u64> + TryInto<u32>,
        W: Weight,
    {
        let offsets = narrow(indptr, "indptr", "it must not be negative")?;
        let columns = match indices {
            Some(indices) => {
                same_len((indices.len(), "indices"), (data.len(), "weights"))?;
                Columns::Listed(narrow(indices, "indices", "a column is from 0 to 2^32 - 1")?)
            }
            None => Columns::PositionInData,
        };
        check_offsets(&offsets, data.len())?;
        Self::build(offsets, columns, data, workers)
    }

    fn build<W: Weight>(
        mut offsets: Vec<u64>,
        columns: Columns,
        weights: &[W],
        workers: usize,
    ) -> Result<Self> {
        let mut cells = memory::zeroed(weights.len())?;
        // Pieces of whole rows, with about as many entries each.
        let piece_len = parallel::piece_len(weights.len(), weights.len(), workers);
        let rows = offsets.len() - 1;
        let (mut offsets_left, mut cells_left) = (&mut offsets[..rows], &mut cells[..]);
        let (mut pieces, mut start) = (Vec::new(), 0);
        while !offsets_left.is_empty() {
            let first_row = rows - offsets_left.len();
            let count =
                offsets_left.partition_point(|&offset| offset as usize <= start + piece_len);
            let end = offsets_left.get(count).map_or(weights.len(), |&offset| offset as usize);
            let offsets = offsets_left.split_off_mut(..count).expect("it is counted in them");
            let cells = cells_left.split_off_mut(..end - start).expect("the offsets are checked");
            pieces.push((first_row, offsets, &weights[start..end], cells));
            start = end;
        }
        parallel::run(pieces.into_iter(), |(first_row, offsets, weights, cells)| {
            build_rows(first_row, offsets, weights, cells)
        })?;
        Ok(Self::assemble(offsets, cells, columns))
    }

    fn assemble(offsets: Vec<u64>, cells: Vec<u64>, columns: Columns) -> Self {
        let has_empty_row = offsets.iter().any(|&offset| offset >= EMPTY);
        Self { offsets, cells, columns, has_empty_row }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of entries, zeros included.
    pub fn entries(&self) -> usize {
        self.cells.len()
    }

    /// Draws a column of `row` from one word, in O(1).
    ///
    /// # Errors
    /// [`Error::OutOfRange`], or [`Error::NothingPositive`] inside [`Error::InRow`].
    pub fn try_sample<R: Rng + ?Sized>(&self, rng: &mut R, row: usize) -> Result<usize> {
        self.check(&[row], None)?;
        let span = self.span(row);
        let entry = span.start + cells::draw(&self.cells[span.clone()], rng.next_u64());
        Ok(self.column(span.start, entry))
    }

    /// Gives each of `rows` an equal part of `out`, and fills it with columns at one word a draw.
    /// Much faster than single draws on a large matrix.
    ///
    /// A row with nothing positive gives `if_empty`. That must not be a row of the matrix, and as an
    /// entry of `rows` it gives itself, so that a walk can end.
    ///
    /// # Errors
    /// As for [`try_sample`](Self::try_sample); [`Error::Mismatch`] if `if_empty` is a row, or the
    /// length of `out` is no multiple of that of `rows`.
    pub fn sample_into<R: Rng + ?Sized>(
        &self,
        rng: &mut R,
        rows: &[usize],
        if_empty: Option<usize>,
        out: &mut [usize],
    ) -> Result<()> {
        self.steps(rows, if_empty, out.len())?.fill(rng, 0, out);
        Ok(())
    }

    /// Gives the same draws as [`sample_into`](Self::sample_into), on at most `workers` threads.
    ///
    /// # Errors
    /// As for that method.
    pub fn par_sample_into(
        &self,
        stream: &mut Stream,
        rows: &[usize],
        if_empty: Option<usize>,
        out: &mut [usize],
        workers: usize,
    ) -> Result<()> {
        self.steps(rows, if_empty, out.len())?.par_fill(stream, out, workers);
        Ok(())
    }

    /// Saves the matrix at the size that it has in memory, in a format that later releases read.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (tag, listed) = match &self.columns {
            Columns::PositionInRow => (0, &[][..]),
            Columns::PositionInData => (1, &[][..]),
            Columns::Listed(listed) => (2, &listed[..]),
        };
        Writer::new(Kind::AliasMatrix)
            .field([tag])?
            .list(self.offsets.iter().map(|offset| offset.to_le_bytes()))?
            .list(self.cells.iter().map(|cell| cell.to_le_bytes()))?
            .list(listed.iter().map(|column| column.to_le_bytes()))?
            .finish()
    }

    /// Loads and checks what [`to_bytes`](Self::to_bytes) saved, in O(n).
    ///
    /// # Errors
    /// [`Error::Damaged`], [`Error::NewerFormat`] or [`Error::OutOfMemory`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Reader::read(bytes, Kind::AliasMatrix, |saved| {
            let (tag, offsets) = (saved.field()?, saved.list(u64::from_le_bytes)?);
            let (cells, listed) =
                (saved.list(u64::from_le_bytes)?, saved.list(u32::from_le_bytes)?);
            let columns = match tag {
                [0] if listed.is_empty() => Columns::PositionInRow,
                [1] if listed.is_empty() => Columns::PositionInData,
                [2] if listed.len() == cells.len() => Columns::Listed(listed),
                _ => return Err(Error::Damaged),
            };
            let plain = memory::collect(offsets.iter().map(|offset| offset & !EMPTY))?;
            check_offsets(&plain, cells.len()).map_err(|_| Error::Damaged)?;
            let matrix = Self::assemble(offsets, cells, columns);
            ensure((0..matrix.rows()).all(|row| {
                let cells = &matrix.cells[matrix.span(row)];
                matrix.offsets[row] >= EMPTY || (!cells.is_empty() && cells::are_sound(cells))
            }))?;
            Ok(matrix)
        })
    }

    /// Does all that can refuse `len` draws from `rows`, before any randomness is used.
    pub(crate) fn steps<'a>(
        &'a self,
        rows: &'a [usize],
        if_empty: Option<usize>,
        len: usize,
    ) -> Result<Steps<'a>> {
        if !len.is_multiple_of(rows.len()) {
            let rows = rows.len();
            return Err(Error::Mismatch(format!("{rows} rows cannot share {len} draws equally")));
        }
        self.check(rows, if_empty)?;
        let each = len / rows.len().max(1);
        Ok(Steps { matrix: self, rows, each, if_empty: if_empty.unwrap_or(usize::MAX) })
    }

    fn check(&self, rows: &[usize], if_empty: Option<usize>) -> Result<()> {
        let len = self.rows();
        if let Some(row) = if_empty.filter(|&row| row < len) {
            return Err(Error::Mismatch(format!(
                "if_empty is {row}, which is a row of the matrix"
            )));
        }
        if let Some(&index) = rows.iter().find(|&&row| row >= len && Some(row) != if_empty) {
            return Err(Error::OutOfRange { index, len });
        }
        if self.has_empty_row
            && if_empty.is_none()
            && let Some(&row) = rows.iter().find(|&&row| self.span(row).is_empty())
        {
            return Err(Error::NothingPositive.in_row(row));
        }
        Ok(())
    }

    /// The entries to draw from: none if the row has nothing positive or does not exist.
    #[inline(always)]
    fn span(&self, row: usize) -> Range<usize> {
        match self.offsets.get(row..) {
            Some(&[start, end, ..]) if start < EMPTY => start as usize..(end & !EMPTY) as usize,
            _ => 0..0,
        }
    }

    #[inline(always)]
    fn column(&self, row_start: usize, entry: usize) -> usize {
        match &self.columns {
            Columns::PositionInRow => entry - row_start,
            Columns::PositionInData => entry,
            Columns::Listed(listed) => listed[entry] as usize,
        }
    }
}

/// Converts the integers of one of the arrays of a CSR matrix, or names the first that does not fit.
fn narrow<I, T>(values: &[I], name: &str, rule: &str) -> Result<Vec<T>>
where
    I: Copy + std::fmt::Display + TryInto<T>,
    T: Default,
{
    if let Some((i, value)) = values.iter().enumerate().find(|&(_, &v)| v.try_into().is_err()) {
        return Err(Error::Mismatch(format!("{name}[{i}] is {value}, but {rule}")));
    }
    memory::collect(values.iter().map(|&value| value.try_into().unwrap_or_default()))
}

fn check_offsets(offsets: &[u64], len: usize) -> Result<()> {
    let fault = if offsets.first() != Some(&0) {
        "indptr must start with 0".into()
    } else if let Some(i) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        format!("indptr falls from {} to {} at position {}", offsets[i], offsets[i + 1], i + 1)
    } else if let Some(end) = offsets.last().filter(|&&end| end != len as u64) {
        format!("indptr ends at {end}, but there are {len} weights")
    } else {
        return Ok(());
    };
    Err(Error::Mismatch(fault))
}

/// Builds the rows that start at `offsets`, whose entries are all of `weights`.
fn build_rows<W: Weight>(
    first_row: usize,
    offsets: &mut [u64],
    weights: &[W],
    cells: &mut [u64],
) -> Result<()> {
    let (base, mut builder) = (offsets[0], Builder::default());
    vectorized!(simd => {
        for i in 0..offsets.len() {
            let end = offsets.get(i + 1).map_or(weights.len(), |end| (end - base) as usize);
            let span = (offsets[i] - base) as usize..end;
            let mut built = weights::check_len(span.len());
            if built.is_ok() {
                built = builder.build(simd, &weights[span.clone()], Scale::Linear, &mut cells[span]);
            }
            match built {
                Ok(()) => {}
                Err(Error::NothingPositive) => offsets[i] |= EMPTY,
                Err(error) => return Err(error.in_row(first_row + i)),
            }
        }
        Ok(())
    })
}

/// Checked rows, with the number of draws from each.
pub(crate) struct Steps<'a> {
    matrix: &'a AliasMatrix,
    rows: &'a [usize],
    each: usize,
    if_empty: usize,
}

impl Steps<'_> {
    pub fn par_fill(&self, stream: &mut Stream, out: &mut [usize], workers: usize) {
        parallel::fill(stream, out, workers, |stream, first, piece| {
            self.fill(stream, first, piece)
        });
    }

    /// Makes the draws from number `first` on.
    fn fill<R: Rng + ?Sized>(&self, rng: &mut R, first: usize, out: &mut [usize]) {
        let (mut at, mut made) = (first / self.each.max(1), first % self.each.max(1));
        for_each_batch(rng, out, |words, out| {
            for row in out.iter_mut() {
                *row = self.rows[at];
                prefetch(&self.matrix.offsets, *row);
                (at, made) = if made + 1 == self.each { (at + 1, 0) } else { (at, made + 1) };
            }
            self.step(words, out);
        });
    }

    /// Replaces each row by a column. A draw makes three dependent reads, so each stage prefetches
    /// for the next.
    fn step(&self, words: &[u64], out: &mut [usize]) {
        let matrix = self.matrix;
        let mut spans = [(0, 0); BATCH];
        for ((span, &row), &word) in spans.iter_mut().zip(&*out).zip(words) {
            let Range { start, end } = matrix.span(row);
            *span = (start, end - start);
            prefetch(&matrix.cells, start + Layout::new(end - start).landing(word));
        }
        for ((entry, &(start, len)), &word) in out.iter_mut().zip(&spans).zip(words) {
            if len > 0 {
                *entry = start + cells::draw(&matrix.cells[start..start + len], word);
                if let Columns::Listed(listed) = &matrix.columns {
                    prefetch(listed, *entry);
                }
            }
        }
        for (entry, &(start, len)) in out.iter_mut().zip(&spans) {
            *entry = if len > 0 { matrix.column(start, *entry) } else { self.if_empty };
        }
    }
}
