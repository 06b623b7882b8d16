//! Weighted random sampling that is right on every input, and fast.
//!
//! | Job | Type | Cost |
//! |---|---|---|
//! | Many draws from fixed weights | [`AliasTable`] | O(n) to build, O(1) a draw |
//! | Weights that change; draws that remove | [`DynamicSampler`] | O(log n) a draw or change |
//! | Weights used once, also by row or as logits | [`Draw`] | O(n + k) |
//! | One distribution for each node of a graph | [`AliasMatrix`] | O(1) a draw |
//! | More weights than fit in memory | [`Reservoir`] | O(1) a weight, O(k) memory |
//!
//! ```
//! use drawlots::{AliasTable, Draw, Stream};
//! use rand::distr::Distribution;
//!
//! let weights = [10.0, 5.0, 1.0, 1.0];
//! let index = AliasTable::new(&weights)?.sample(&mut rand::rng());
//! let three = Draw::without_replacement(3).sample(&mut Stream::new(42), &weights)?;
//! assert!(index < 4 && three.len() == 3);
//! # Ok::<(), drawlots::Error>(())
//! ```
//!
//! Weights are slices of any primitive number: finite, not negative, and on any scale from `5e-324`
//! to `1e308`. A zero weight is never drawn. Bad input gives an [`Error`] and changes nothing; the
//! one panic is `Distribution::sample` on a [`DynamicSampler`] with nothing positive.
//!
//! Methods take any [`rand::Rng`]. With a [`Stream`], the same version, seed and calls give the same
//! draws on every CPU, with any number of workers, and as in the Python package.

mod alias_matrix;
mod alias_table;
mod cells;
mod cpu;
mod csr;
mod descent;
mod dynamic;
mod entries;
mod error;
mod guide;
mod leaders;
mod lookup;
mod math;
mod memory;
mod narrow;
mod once;
mod parallel;
mod philox;
mod plan;
#[cfg(feature = "python")]
mod python;
mod race;
mod rank;
mod reservoir;
mod saved;
mod search;
mod sieve;
mod steps;
mod stream;
mod tree;
mod weights;

pub use alias_matrix::AliasMatrix;
pub use alias_table::AliasTable;
pub use csr::CsrIndex;
pub use dynamic::{DynamicSampler, Excluding};
pub use error::{Error, Result};
pub use once::Draw;
pub use reservoir::Reservoir;
pub use stream::Stream;
pub use weights::{MAX_LEN, Scale, Weight};
