//! Allocations whose size the caller controls: they fail with an error, and use huge pages.

use bytemuck::Zeroable;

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
