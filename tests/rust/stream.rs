//! Words by position.

use std::collections::BTreeSet;

use drawlots::Stream;
use rand::{Rng, SeedableRng};

use crate::support::*;

const SEED: u128 = 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210;

#[test]
fn seed_zero_starts_with_the_published_block_of_philox() {
    assert_eq!(words(&Stream::new(0), 2), [0xe169_c58d_6627_e8d5, 0x9b00_dbd8_bc57_ac4c]);
}

#[test]
fn bytes_are_whole_words_from_any_position() {
    // Even and odd starts, before the carry into the counter's next part and before the wrap.
    for start in [0, 1, (1 << 33) - 21, 1 << 63, u64::MAX - 37, u64::MAX - 4, u64::MAX] {
        let word = |i| Stream::new(SEED).at(start.wrapping_add(i)).next_u64();
        let right: Vec<_> = (0..140).flat_map(|i| word(i).to_le_bytes()).collect();
        for len in (0..40).chain((40..1120).step_by(7)) {
            let (mut stream, mut bytes) = (Stream::new(SEED).at(start), vec![0; len]);
            stream.fill_bytes(&mut bytes);
            assert!(bytes == right[..len], "{start} {len}");
            assert_eq!(stream.position(), start.wrapping_add(len.div_ceil(8) as u64));
        }
    }
}

#[test]
fn each_request_takes_one_word_and_the_position_wraps() {
    let mut stream = Stream::new(SEED).at(u64::MAX);
    let right = words(&stream, 3);
    assert_eq!((stream.next_u32(), stream.position()), (right[0] as u32, 0));
    assert_eq!(stream, Stream::new(SEED));
    assert_eq!([stream.next_u64(), stream.next_u64()], right[1..]);
}

#[test]
fn all_ways_to_seed_agree() {
    assert_eq!(Stream::seed_from_u64(42), Stream::new(42));
    assert_eq!(Stream::from_seed(SEED.to_le_bytes()), Stream::new(SEED));
    assert_eq!(
        Stream::from_rng(&mut Words(&[SEED as u64, (SEED >> 64) as u64])),
        Stream::new(SEED)
    );
}

#[test]
fn a_child_depends_on_seed_and_index_alone() {
    let child = Stream::new(SEED).child(3);
    assert_eq!((child.position(), Stream::new(SEED).at(77).child(3)), (0, child));
}

#[test]
fn no_two_seeds_positions_or_relatives_share_a_word() {
    let (zero, one) = (Stream::new(0), Stream::new(1));
    let mut streams = vec![zero.clone(), zero.child(0), zero.child(0).child(0), one.child(0)];
    streams.extend([zero.child(1).child(0), zero.child(0).child(1)]);
    streams.extend((0..128).map(|bit| Stream::new(1 << bit)));
    streams.extend((1..128).map(|bit| Stream::new(1 << bit).child(0)));
    streams.extend((0..64).map(|bit| zero.child(1 << bit)));
    streams.extend((4..64).map(|bit| zero.at(1 << bit)));
    let mut seen: Vec<_> = streams.iter().flat_map(|stream| words(stream, 16)).collect();
    // Nor does a child's seed show among them.
    for bytes in [0, 1].map(|index| zero.child(index).to_bytes().unwrap()) {
        seen.extend(bytes[7..23].as_chunks().0.iter().map(|&half| u64::from_le_bytes(half)));
    }
    assert_eq!(seen.iter().collect::<BTreeSet<_>>().len(), seen.len());
}

#[test]
fn every_byte_is_uniform_along_a_stream_and_across_seeds_and_children() {
    let sources: [fn(u64) -> Stream; 3] =
        [|i| Stream::new(0).at(i), |i| Stream::new(i.into()), |i| Stream::new(0).child(i)];
    for (i, source) in sources.into_iter().enumerate() {
        let firsts: Vec<_> = (0..8000).map(|i| source(i).next_u64().to_le_bytes()).collect();
        for byte in 0..8 {
            let counts = tally(firsts.iter().map(|word| usize::from(word[byte])), 256);
            assert_fits(&counts, &[1.0 / 256.0; 256], (i, byte));
        }
    }
}
