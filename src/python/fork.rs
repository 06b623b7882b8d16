//! Forks: a child inherits no held lock, and can tell that it is a child.
//!
//! A thread that is attached to the interpreter cannot be in the middle of a call while another one
//! forks. A detached one can, so it holds a [`Pass`] while it uses a lock, and a fork waits for all
//! passes to come back.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use numpy::{PyArray1, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

static PASSES: AtomicUsize = AtomicUsize::new(0);
static FORKS_WAITING: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU64 = AtomicU64::new(1);

/// A positive number that differs between a process and each of its ancestors.
pub fn generation() -> u64 {
    GENERATION.load(Relaxed)
}

/// Holds off forks. Its holder must not wait for the interpreter.
pub struct Pass(());

impl Pass {
    pub fn take() -> Self {
        loop {
            PASSES.fetch_add(1, SeqCst);
            let pass = Self(());
            if FORKS_WAITING.load(SeqCst) == 0 {
                return pass;
            }
            drop(pass);
            wait_for_zero(&FORKS_WAITING);
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        PASSES.fetch_sub(1, SeqCst);
    }
}

/// Polls, because a real lock's queue of waiters would be stale in the child.
fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Runs at import.
pub fn prepare(py: Python<'_>) -> PyResult<()> {
    // Whatever is set up at first use is used now: a fork could catch it half done.
    super::converters(py)?;
    let _ = fearless_simd::Level::new();
    PyArray1::from_vec(py, vec![0.0]).dtype().itemsize();
    #[cfg(unix)]
    register_handlers()?;
    Ok(())
}

#[cfg(unix)]
fn register_handlers() -> std::io::Result<()> {
    extern "C" fn before() {
        FORKS_WAITING.fetch_add(1, SeqCst);
        wait_for_zero(&PASSES);
    }
    extern "C" fn in_parent() {
        FORKS_WAITING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        PASSES.store(0, SeqCst);
        FORKS_WAITING.store(0, SeqCst);
        GENERATION.fetch_add(1, SeqCst);
    }
    // SAFETY: the handlers only touch atomics and sleep, and Python never unloads an extension.
    match unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } {
        0 => Ok(()),
        code => Err(std::io::Error::from_raw_os_error(code)),
    }
}
