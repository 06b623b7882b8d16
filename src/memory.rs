//! Allocations whose size the caller controls: they fail with an error, and use huge pages.

use bytemuck::Zeroable;
use smallvec::SmallVec;

use crate::{Error, Result};

pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, capacity)?;
    Ok(items)
}

pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let items = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    ask_for_huge_pages(&items);
    Ok(items)
}

/// Lends `work` zeroed room for `len` items, of at most `N`. Clearing all `N` would double the time
/// of a short call.
#[inline(always)]
pub(crate) fn on_stack<T: Zeroable, const N: usize, R>(
    len: usize,
    work: impl FnOnce(&mut [T]) -> R,
) -> R {
    assert!(len <= N);
    let mut room = Small::<T, N>::new();
    room.extend(std::iter::repeat_with(T::zeroed).take(len));
    work(&mut room)
}

/// Holds up to `N` items without the allocator, which takes longer than a whole small draw.
pub(crate) type Small<T, const N: usize> = SmallVec<[T; N]>;

#[inline(always)]
pub(crate) fn small_zeroed<T: Zeroable + Copy, const N: usize>(len: usize) -> Result<Small<T, N>> {
    if len > N {
        zeroed(len).map(Small::from_vec)
    } else {
        Ok(Small::from_buf_and_len([T::zeroed(); N], len))
    }
}

pub(crate) fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = with_capacity(source.len())?;
    items.extend(source);
    Ok(items)
}

pub(crate) fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    if items.capacity() - items.len() < additional {
        items.try_reserve(additional).map_err(|_| Error::OutOfMemory)?;
        ask_for_huge_pages(items);
    }
    Ok(())
}

/// Huge pages spare most page faults in a build, and most TLB misses in a draw.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(items: &Vec<T>) {
    const PAGE: usize = 4096;
    let bytes = items.capacity() * size_of::<T>();
    if bytes >= 2 << 20 {
        let start = items.as_ptr().map_addr(|address| address / PAGE * PAGE);
        // SAFETY: this advice changes no contents or permissions, and a refusal is harmless.
        unsafe { libc::madvise(start.cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &[T]) {}
