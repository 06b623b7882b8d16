//! Weights used once, by row too.

use rand::Rng;

use crate::plan::Plan;
use crate::{Result, Scale, Stream, Weight, memory};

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
    pub(crate) count: usize,
    pub(crate) replace: bool,
    pub(crate) scale: Scale,
    pub(crate) width: Option<usize>,
    pub(crate) workers: usize,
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
    /// [`InvalidWeight`](crate::Error::InvalidWeight),
    /// [`NothingPositive`](crate::Error::NothingPositive) or
    /// [`TooFewPositive`](crate::Error::TooFewPositive), inside [`InRow`](crate::Error::InRow) if there
    /// are rows. [`Mismatch`](crate::Error::Mismatch) if the weights are not whole rows;
    /// [`TooManyWeights`](crate::Error::TooManyWeights) or [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn sample<R, W>(self, rng: &mut R, weights: &[W]) -> Result<Vec<usize>>
    where
        R: Rng + ?Sized,
        W: Weight,
    {
        let plan = Plan::new(self, weights)?;
        let mut out = memory::zeroed(plan.draws())?;
        plan.fill(&Stream::private(rng), &mut out)?;
        Ok(out)
    }
}
