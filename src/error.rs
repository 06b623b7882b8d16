//! Why a call was refused.

use std::fmt;

use crate::MAX_LEN;

/// The result of a call that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. The sampler is unchanged, and the generator has not moved unless memory
/// ran out.
///
/// ```
/// use drawlots::{AliasTable, Error};
///
/// let error = AliasTable::new(&[3, -2, 4]).unwrap_err();
/// assert_eq!(error, Error::InvalidWeight { position: 1, value: -2.0 });
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A weight is negative, NaN or infinite, or a log-weight is NaN or `+inf`.
    InvalidWeight {
        /// The position of the first such weight among those passed.
        position: usize,
        /// Its value.
        value: f64,
    },
    /// There are no weights, or all are zero.
    NothingPositive,
    /// A draw without replacement asks for more items than have a positive weight.
    TooFewPositive {
        /// The number of items asked for.
        requested: usize,
        /// The number of positive weights.
        positive: usize,
    },
    /// The total of a [`DynamicSampler`](crate::DynamicSampler) would be infinite.
    TotalOverflow,
    /// One distribution would have more than [`MAX_LEN`] weights.
    TooManyWeights {
        /// The number of weights.
        len: usize,
    },
    /// An index or row does not exist.
    OutOfRange {
        /// The index given.
        index: usize,
        /// The number of items or rows.
        len: usize,
    },
    /// The fault lies in one row of several. A position counts from the start of that row.
    InRow {
        /// The first faulty row.
        row: usize,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// Arguments do not fit together: lengths differ, say, or row offsets fall.
    Mismatch(String),
    /// Saved state is cut short, changed, or of another type.
    Damaged,
    /// Saved state comes from a later release.
    NewerFormat {
        /// The format version found.
        version: u16,
    },
    /// An allocation failed.
    OutOfMemory,
}

impl Error {
    /// For a check that loaded state fails.
    pub(crate) fn into_damage(self) -> Self {
        if self == Self::OutOfMemory { self } else { Self::Damaged }
    }

    /// For a check of weights that come after `skipped` others.
    pub(crate) fn after(mut self, skipped: usize) -> Self {
        if let Self::InvalidWeight { position, .. } = &mut self {
            *position += skipped;
        }
        self
    }

    pub(crate) fn in_row(self, row: usize) -> Self {
        match self {
            Self::OutOfMemory => self,
            _ => Self::InRow { row, error: Box::new(self) },
        }
    }
}

/// Refuses two lengths that differ. Each comes with the plural noun for what it counts.
pub(crate) fn same_len(first: (usize, &str), second: (usize, &str)) -> Result<()> {
    if first.0 == second.0 {
        return Ok(());
    }
    let ((a, these), (b, those)) = (first, second);
    Err(Error::Mismatch(format!("lengths differ: {a} {these} but {b} {those}")))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidWeight { position, value } => {
                write!(f, "the weight at position {position} is {value:?}, which is not allowed")
            }
            Self::NothingPositive => write!(f, "there is no positive weight to draw from"),
            Self::TooFewPositive { requested, positive } => write!(
                f,
                "cannot draw {requested} without replacement: \
                 the number of positive weights is {positive}"
            ),
            Self::TotalOverflow => {
                write!(f, "the total of the weights would be infinite; scale them down")
            }
            Self::TooManyWeights { len } => {
                write!(f, "{len} weights are more than the limit of {MAX_LEN}")
            }
            Self::OutOfRange { index, len } => {
                write!(f, "index {index} is out of range for length {len}")
            }
            Self::InRow { row, error } => write!(f, "row {row}: {error}"),
            Self::Mismatch(cause) => f.write_str(cause),
            Self::Damaged => write!(f, "the saved state is damaged, or of another type"),
            Self::NewerFormat { version } => write!(
                f,
                "the saved state has format version {version}, which is newer than this \
                 release reads; upgrade drawlots"
            ),
            Self::OutOfMemory => write!(f, "not enough memory"),
        }
    }
}

impl std::error::Error for Error {}
