//! Fixed weights, O(1) a draw.

use rand::Rng;
use rand::distr::Distribution;

use crate::cells::{Builder, Layout};
use crate::cpu::vectorized;
use crate::saved::{Kind, Reader, Writer, ensure};
use crate::{Result, Scale, Stream, Weight, lookup, memory, parallel, weights};

/// Draws indices with replacement from fixed weights, in O(1) each and 8 bytes an item.
///
/// The draws are within `n * 2^-60 + 2^-48` of the exact distribution in total variation, and a
/// zero weight is never drawn. Each draw is a function of one 64-bit word.
///
/// ```
/// use drawlots::AliasTable;
/// use rand::distr::Distribution;
///
/// let table = AliasTable::new(&[10, 5, 0, 1])?;
/// assert_ne!(table.sample(&mut rand::rng()), 2);
///
/// let mut many = vec![0; 1000];
/// table.sample_into(&mut rand::rng(), &mut many);
/// assert!(!many.contains(&2));
/// # Ok::<(), drawlots::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AliasTable {
    cells: Vec<u64>,
}

impl AliasTable {
    /// Builds the table in O(n). Only the ratios of the weights matter.
    ///
    /// # Errors
    /// [`InvalidWeight`](crate::Error::InvalidWeight),
    /// [`NothingPositive`](crate::Error::NothingPositive),
    /// [`TooManyWeights`](crate::Error::TooManyWeights) or
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn new<W: Weight>(weights: &[W]) -> Result<Self> {
        Self::with_scale(weights, Scale::Linear)
    }

    /// Builds the table in O(n), from weights or log-weights.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_scale<W: Weight>(weights: &[W], scale: Scale) -> Result<Self> {
        weights::check_len(weights.len())?;
        let mut cells = memory::zeroed(weights.len())?;
        vectorized!(simd => Builder::default().build(simd, weights, scale, &mut cells))?;
        Ok(Self { cells })
    }

    /// The number of weights, which is at least one.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Fills `out` with draws, at one word each. Faster than single draws, above all on large tables.
    pub fn sample_into<R: Rng + ?Sized>(&self, rng: &mut R, out: &mut [usize]) {
        lookup::fill(&self.cells[..], rng, out);
    }

    /// Gives the same draws as [`sample_into`](Self::sample_into), on at most `workers` threads.
    /// It takes a [`Stream`] because the threads jump to their own words.
    pub fn par_sample_into(&self, stream: &mut Stream, out: &mut [usize], workers: usize) {
        parallel::fill(stream, out, workers, |stream, _, piece| {
            lookup::fill_overlapped(&self.cells[..], stream, piece)
        });
    }

    /// The draw that `word` gives. The cell of the word after it starts loading meanwhile.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub(crate) fn draw_ahead(&self, [word, next]: [u64; 2]) -> usize {
        let layout = Layout::new(self.len());
        crate::cpu::prefetch(&self.cells, layout.landing(next));
        layout.draw(&self.cells, word)
    }

    /// The chance of each index, read back from the table in O(n).
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn probabilities(&self) -> Result<Vec<f64>> {
        let layout = Layout::new(self.len());
        let mut masses = memory::zeroed::<u64>(self.len())?;
        for (i, &cell) in self.cells.iter().enumerate() {
            let (own, alias) = layout.unpack(cell);
            masses[i] += own;
            masses[alias] += layout.full() - own;
        }
        let total = layout.full() as f64 * self.len() as f64;
        masses.iter_mut().for_each(|mass| *mass = (*mass as f64 / total).to_bits());
        Ok(bytemuck::cast_vec(masses))
    }

    /// The classic form of the table: cell `i` gives `i` with this chance, and else this alias. A
    /// full cell is `(1.0, i)`.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = (f64, usize)> {
        let layout = Layout::new(self.len());
        self.cells.iter().enumerate().map(move |(i, &cell)| {
            let (own, alias) = layout.unpack(cell);
            let chance = if alias == i { 1.0 } else { own as f64 / layout.full() as f64 };
            (chance, if chance == 1.0 { i } else { alias })
        })
    }

    /// Saves the table at 8 bytes an item, in a format that later releases read.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Writer::new(Kind::AliasTable).list(self.cells.iter().map(|c| c.to_le_bytes()))?.finish()
    }

    /// Loads and checks what [`to_bytes`](Self::to_bytes) saved, in O(n).
    ///
    /// # Errors
    /// [`Damaged`](crate::Error::Damaged), [`NewerFormat`](crate::Error::NewerFormat) or
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let cells = Reader::read(bytes, Kind::AliasTable, |saved| saved.list(u64::from_le_bytes))?;
        ensure((1..=weights::MAX_LEN).contains(&cells.len()))?;
        ensure(cells.iter().all(|&cell| Layout::new(cells.len()).is_sound(cell)))?;
        Ok(Self { cells })
    }
}

impl Distribution<usize> for AliasTable {
    #[inline]
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> usize {
        Layout::new(self.len()).draw(&self.cells, rng.next_u64())
    }
}
