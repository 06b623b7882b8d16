//! A draw without replacement from more weights than fit in memory.

use std::collections::BTreeSet;

use rand::Rng;

use crate::error::same_len;
use crate::leaders::Leaders;
use crate::race::Key;
use crate::saved::{Kind, Reader, Writer, ensure};
use crate::{Error, Result, Scale, Stream, Weight, memory};

/// Draws `k` items without replacement from weights that arrive in batches, in O(k) memory.
///
/// The result is a successive sample of all weights seen, in draw order. For one seed it does not
/// depend on how they were cut into batches. Each winner has a position in the whole stream, and
/// an item of type `T`.
///
/// ```
/// use drawlots::{Reservoir, Scale};
///
/// let mut reservoir = Reservoir::new(2, Scale::Linear, &mut rand::rng());
/// reservoir.add_with(&[0.0, 1e-300], |i| ["a", "b"][i])?;
/// reservoir.add_with(&[1e300], |_| "c")?;
/// assert_eq!(reservoir.result()?, [(2, &"c"), (1, &"b")]);
/// # Ok::<(), drawlots::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reservoir<T = ()> {
    scale: Scale,
    /// Gives one word to each weight added here.
    stream: Stream,
    /// The seeds of all other streams whose words may be behind the keys.
    lineage: BTreeSet<u128>,
    seen: u64,
    leaders: Leaders<(u64, T)>,
}

impl Reservoir {
    /// Takes a batch of weights, in O(1) each.
    ///
    /// # Errors
    /// [`Error::InvalidWeight`], with its position in the batch, or [`Error::OutOfMemory`].
    pub fn add<W: Weight>(&mut self, weights: &[W]) -> Result<()> {
        self.add_with(weights, |_| ())
    }
}

impl<T> Reservoir<T> {
    /// An empty reservoir. It takes two words from `rng`, to seed a stream of its own.
    pub fn new<R: Rng + ?Sized>(k: usize, scale: Scale, rng: &mut R) -> Self {
        let (stream, lineage) = (Stream::private(rng), BTreeSet::new());
        Self { scale, stream, lineage, seen: 0, leaders: Leaders::new(k) }
    }

    /// The most items that the result has.
    pub fn k(&self) -> usize {
        self.leaders.k
    }

    /// Whether it takes weights or log-weights.
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The number of weights added or merged in, zeros included.
    pub fn seen(&self) -> u64 {
        self.seen
    }

    /// Takes a batch of weights, in O(1) each. `item` gets the positions in the batch of at most `k`
    /// that may win.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn add_with<W: Weight>(
        &mut self,
        weights: &[W],
        item: impl FnMut(usize) -> T,
    ) -> Result<()> {
        let heat = self.next_heat().run(weights)?;
        self.close_heat(&heat, &mut heat.winners().map(item)).map(drop)
    }

    /// Takes in `other`'s winners in O(k): in distribution, as if its batches had come next.
    ///
    /// # Errors
    /// [`Error::Mismatch`] if the two differ in `k` or scale, or share randomness, as they do with
    /// the same seed, as clones, or after a merge. [`Error::OutOfMemory`].
    pub fn merge(&mut self, other: &Self) -> Result<()>
    where
        T: Clone,
    {
        self.absorb(other).map(drop)
    }

    /// The winners' positions and items in draw order, in O(k). Fewer than `k` if fewer weights were
    /// positive.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn result(&self) -> Result<Vec<(u64, &T)>> {
        memory::collect(self.leaders.ranked()?.map(|(_, (position, item))| (*position, item)))
    }

    /// Makes future batches independent of those of any clone or saved copy. Takes two words.
    pub fn reseed<R: Rng + ?Sized>(&mut self, rng: &mut R) {
        let old = std::mem::replace(&mut self.stream, Stream::private(rng));
        if old.position() > 0 {
            self.lineage.insert(old.seed());
        }
    }

    /// Saves all but the items at 24 bytes a winner, in a format that later releases read.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let winners = self.leaders.ranked()?.map(|&(key, (position, _))| {
            bytemuck::cast::<_, [u8; 24]>([key.coarse, key.fine, position].map(u64::to_le))
        });
        Writer::new(Kind::Reservoir)
            .word(self.k() as u64)?
            .field([u8::from(self.scale == Scale::Log)])?
            .word(self.seen)?
            .stream(&self.stream)?
            .list(self.lineage.iter().map(|seed| seed.to_le_bytes()))?
            .list(winners)?
            .finish()
    }

    /// Loads and checks what [`to_bytes`](Self::to_bytes) saved. `items` gives the winners their items
    /// in the order of [`result`](Self::result); for no items, pass `std::iter::repeat(())`.
    ///
    /// # Errors
    /// [`Error::Damaged`], [`Error::NewerFormat`] or [`Error::OutOfMemory`]; [`Error::Mismatch`] if
    /// there are too few items.
    pub fn from_bytes(bytes: &[u8], items: impl IntoIterator<Item = T>) -> Result<Self> {
        Reader::read(bytes, Kind::Reservoir, |saved| {
            let mut leaders = Leaders::new(saved.count()?);
            let scale = match saved.field()? {
                [0] => Scale::Linear,
                [1] => Scale::Log,
                _ => return Err(Error::Damaged),
            };
            let (seen, stream) = (saved.word()?, saved.stream()?);
            let lineage = saved.list(u128::from_le_bytes)?.into_iter().collect();
            let winners = saved
                .list(|bytes: [u8; 24]| bytemuck::cast::<_, [u64; 3]>(bytes).map(u64::from_le))?;
            ensure(winners.len() <= leaders.k)?;
            leaders.entries = memory::with_capacity(winners.len())?;
            for (&[coarse, fine, position], item) in winners.iter().zip(items) {
                let key = Key { coarse, fine };
                ensure(key.is_possible() && position < seen)?;
                leaders.entries.push((key, (position, item)));
            }
            same_len((winners.len(), "winners"), (leaders.entries.len(), "items"))?;
            Ok(Self { scale, stream, lineage, seen, leaders })
        })
    }

    /// Every item held, also those that have lost but are not yet weeded out.
    #[cfg(feature = "python")]
    pub(crate) fn items(&self) -> impl ExactSizeIterator<Item = &T> {
        self.leaders.entries.iter().map(|(_, (_, item))| item)
    }

    /// A copy whose items are made by `item`.
    #[cfg(feature = "python")]
    pub(crate) fn copy_with(&self, mut item: impl FnMut(&T) -> Result<T>) -> Result<Self> {
        let mut leaders = self.leaders.rivals();
        leaders.entries = memory::with_capacity(self.leaders.entries.len())?;
        for (key, (position, held)) in &self.leaders.entries {
            leaders.entries.push((*key, (*position, item(held)?)));
        }
        Ok(Self { stream: self.stream.clone(), lineage: self.lineage.clone(), leaders, ..*self })
    }

    /// Racing a batch needs no access to the reservoir, so the Python binding can read the winners'
    /// items between this and [`close_heat`](Self::close_heat), outside its lock.
    pub(crate) fn next_heat(&self) -> Heat {
        let (stream, leaders) = (self.stream.clone(), self.leaders.rivals());
        Heat { scale: self.scale, stream, len: 0, leaders }
    }

    /// Whether no other batch has used the words of `heat` since it was made.
    #[cfg(feature = "python")]
    pub(crate) fn awaits(&self, heat: &Heat) -> bool {
        self.stream == heat.stream
    }

    /// Takes in the winners of a heat with their `items`. Returns the entries that have now lost.
    pub(crate) fn close_heat(
        &mut self,
        heat: &Heat,
        items: &mut impl Iterator<Item = T>,
    ) -> Result<Losers<T>> {
        let winners = heat.leaders.entries.iter().zip(items);
        let winners = winners.map(|(&(key, position), item)| (key, (position as u64, item)));
        let losers = self.append(winners, heat.len as u64, heat.leaders.cutoff)?;
        self.stream.reserve(heat.len);
        Ok(losers)
    }

    /// Merges, and returns the entries that have now lost.
    pub(crate) fn absorb(&mut self, other: &Self) -> Result<Losers<T>>
    where
        T: Clone,
    {
        let refuse = |cause: &str| Err(Error::Mismatch(format!("cannot merge reservoirs {cause}")));
        if self.k() != other.k() {
            return refuse(&format!("that differ in k: {} and {}", self.k(), other.k()));
        }
        if self.scale != other.scale {
            return refuse("of weights and of log-weights");
        }
        let mut seeds = other.lineage.iter().copied().chain([other.stream.seed()]);
        if seeds.clone().any(|seed| seed == self.stream.seed() || self.lineage.contains(&seed)) {
            return refuse(
                "that share their randomness: give each its own seed, and merge it once",
            );
        }
        let entries = other.leaders.entries.iter().cloned();
        let losers = self.append(entries, other.seen, other.leaders.cutoff)?;
        self.lineage.extend(&mut seeds);
        Ok(losers)
    }

    /// Adds the entries of the next `len` weights, of which none from `cutoff` on can win.
    fn append(
        &mut self,
        entries: impl Iterator<Item = (Key, (u64, T))>,
        len: u64,
        cutoff: Key,
    ) -> Result<Losers<T>> {
        let (start, leaders) = (self.seen, &mut self.leaders);
        let too_many = || Error::Mismatch("a reservoir counts at most 2^64 - 1 weights".into());
        let seen = start.checked_add(len).ok_or_else(too_many)?;
        let most = entries.size_hint().1.unwrap_or_default();
        let mut losers = memory::with_capacity(leaders.excess_with(most))?;
        memory::reserve(&mut leaders.entries, most)?;
        leaders.entries.extend(entries.map(|(key, (at, item))| (key, (start + at, item))));
        leaders.cutoff = leaders.cutoff.min(cutoff);
        if leaders.excess_with(0) > 0 {
            losers.extend(leaders.weed());
        }
        self.seen = seen;
        Ok(losers)
    }
}

/// Handed back to the caller, who may have to drop them outside a lock.
pub(crate) type Losers<T> = Vec<(Key, (u64, T))>;

/// The race among one batch of weights.
pub(crate) struct Heat {
    scale: Scale,
    stream: Stream,
    len: usize,
    leaders: Leaders<usize>,
}

impl Heat {
    pub fn run<W: Weight>(mut self, weights: &[W]) -> Result<Self> {
        self.leaders.race(&self.stream, weights, self.scale)?;
        self.leaders.weed();
        self.len = weights.len();
        Ok(self)
    }

    /// The positions in the batch that may be among the winners of the whole stream.
    pub fn winners(&self) -> impl ExactSizeIterator<Item = usize> {
        self.leaders.entries.iter().map(|&(_, position)| position)
    }
}
