//! Checking and narrowing the integer arrays of a matrix in compressed sparse rows.

use std::fmt::Display;

use crate::{Error, Result, memory};

/// An integer in the arrays of [`AliasMatrix::from_csr`](crate::AliasMatrix::from_csr): any
/// primitive one.
///
/// ```
/// use drawlots::AliasMatrix;
///
/// let matrix = AliasMatrix::from_csr(&[0usize, 2], Some(&[7, 9]), &[0.0, 1.0], 1)?;
/// assert_eq!(matrix.try_sample(&mut rand::rng(), 0)?, 9);
/// # Ok::<(), drawlots::Error>(())
/// ```
pub trait CsrIndex: Copy + Display + TryInto<u32> {}

impl<I: Copy + Display + TryInto<u32>> CsrIndex for I {}

/// The values as `u32`, or an error that names the first one that does not fit.
pub(crate) fn narrow<I: CsrIndex>(
    name: &str,
    values: &[I],
) -> Result<impl ExactSizeIterator<Item = u32>> {
    if let Some((i, value)) = values.iter().enumerate().find(|&(_, &v)| v.try_into().is_err()) {
        return Err(Error::Mismatch(format!("{name}[{i}] is {value}, not from 0 to 2^32 - 1")));
    }
    Ok(values.iter().map(|&value| value.try_into().unwrap_or_default()))
}

/// Offsets that rise from 0 to `len`.
pub(crate) fn offsets<I: CsrIndex>(indptr: &[I], len: usize) -> Result<Vec<u32>> {
    let offsets = memory::collect(narrow("indptr", indptr)?)?;
    let fault = if offsets.first() != Some(&0) {
        "indptr must start with 0".into()
    } else if let Some(i) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        format!("indptr falls from {} to {} at position {}", offsets[i], offsets[i + 1], i + 1)
    } else if let Some(end) = offsets.last().filter(|&&end| end as usize != len) {
        format!("indptr ends at {end}, but there are {len} weights")
    } else {
        return Ok(offsets);
    };
    Err(Error::Mismatch(fault))
}
