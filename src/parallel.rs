//! Splitting one call over scoped threads. A pool would hang in a forked child.

use std::sync::Mutex;
use std::thread;

use crate::{Result, Stream};

/// The least work, in draws or weights, that pays for starting a thread.
const WORK_FOR_A_THREAD: usize = 1 << 16;

/// How many of `units` (rows or draws) go in one piece, when all together come to `work`.
#[inline]
pub(crate) fn piece_len(units: usize, work: usize, workers: usize) -> usize {
    let threads = workers.min(work / WORK_FOR_A_THREAD);
    if threads <= 1 {
        return units.max(1);
    }
    units.div_ceil(threads.min(thread::available_parallelism().map_or(1, usize::from))).max(1)
}

/// Runs each piece, on a thread of its own if one can be had. The earliest piece's error wins.
pub(crate) fn run<P>(
    mut pieces: impl ExactSizeIterator<Item = P> + Send,
    work: impl Fn(P) -> Result<()> + Sync,
) -> Result<()> {
    let count = pieces.len();
    if count <= 1 {
        return pieces.try_for_each(work);
    }
    let queue = Mutex::new(pieces.enumerate());
    let next = || queue.lock().expect("taking a piece does not panic").next();
    let drain = || std::iter::from_fn(next).find_map(|(i, piece)| Some((i, work(piece).err()?)));
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (1..count).map_while(spawn).collect();
        let own_failure = drain();
        let failures = helpers.into_iter().filter_map(|helper| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        failures.chain(own_failure).min_by_key(|(i, _)| *i).map_or(Ok(()), |(_, error)| Err(error))
    })
}

/// Fills `out` in pieces, at one word of `stream` a draw, so that the split does not show.
/// `fill` gets a piece's words, where it starts in `out`, and the piece.
pub(crate) fn fill(
    stream: &mut Stream,
    out: &mut [usize],
    workers: usize,
    fill: impl Fn(&mut Stream, usize, &mut [usize]) + Sync,
) {
    let len = piece_len(out.len(), out.len(), workers);
    if len >= out.len() {
        return fill(stream, 0, out);
    }
    let start = stream.reserve(out.len());
    let filled = run(out.chunks_mut(len).enumerate(), |(i, piece)| {
        fill(&mut start.ahead(i * len), i * len, piece);
        Ok(())
    });
    debug_assert!(filled.is_ok());
}
