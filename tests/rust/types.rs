//! Weights that are not `f64`, many of them, and sharing between threads.

use std::sync::Mutex;

use drawlots::*;
use rand::distr::Distribution;

use crate::support::*;

#[test]
fn every_type_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(AliasTable, AliasMatrix, DynamicSampler, Excluding, Reservoir<String>)>();
    shared::<(Draw, Stream, Scale, Error)>();

    let sampler = Mutex::new(DynamicSampler::new(&[1.0; 400]).unwrap());
    let empty = |seed| {
        let (mut rng, mut out) = (Stream::new(seed), [0]);
        let mut take = move |sampler: &mut DynamicSampler| {
            sampler.sample_and_remove_into(&mut rng, &mut out).ok().map(|()| out[0])
        };
        std::iter::from_fn(|| take(&mut sampler.lock().unwrap())).take(401).collect::<Vec<_>>()
    };
    let drawn = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|seed| scope.spawn(move || empty(seed))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(tally(drawn, 400), [1; 400]);
}

#[test]
fn every_number_widens_to_the_nearest_float() {
    macro_rules! check {
        ($($number:ty)*) => {$(
            for value in [<$number>::MIN, 3 as $number, <$number>::MAX] {
                assert_eq!(Ok(value.to_f64()), format!("{value:.0}").parse());
            }
        )*};
    }
    check!(f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
}

#[test]
fn integers_do_not_overflow_and_keep_their_sign() {
    assert_eq!(AliasTable::new(&[i64::MAX; 40]), AliasTable::new(&[1.0; 40]));
    assert_eq!(
        AliasTable::new(&[3i64, -2, 4]),
        Err(Error::InvalidWeight { position: 1, value: -2.0 })
    );
    assert_eq!(DynamicSampler::new(&[255u8; 40]).unwrap().total(), 10_200.0);
}

#[test]
fn single_precision_draws_as_the_same_values_in_double() {
    let mut narrow: Vec<_> = small_weights(600).iter().map(|&weight| weight as f32 / 3.0).collect();
    for first in [1.0 / 3.0, 1e-45, f32::MAX] {
        narrow[..3].fill(first);
        let wide: Vec<_> = narrow.iter().map(|&weight| f64::from(weight)).collect();
        assert!(AliasTable::new(&narrow).unwrap() == AliasTable::new(&wide).unwrap());
        assert!(DynamicSampler::new(&narrow).unwrap() == DynamicSampler::new(&wide).unwrap());
        let (with, without) = (Draw::with_replacement, Draw::without_replacement);
        for draw in [with(3), with(900), without(3), without(3).scale(Scale::Log), without(400)] {
            let right = draw.sample(&mut Stream::new(1), &wide).unwrap();
            assert_eq!(draw.sample(&mut Stream::new(1), &narrow), Ok(right));
        }
    }
}

/// A sum in single precision stops growing at 2^24.
#[test]
fn more_ones_than_single_precision_counts() {
    let last = 1 << 24;
    let ones = vec![1.0f32; last + 1];
    assert_eq!(AliasTable::new(&ones).unwrap().sample(&mut Words(&[u64::MAX])), last);
    let sampler = DynamicSampler::new(&ones).unwrap();
    assert_eq!(
        (sampler.total(), sampler.sample(&mut Words(&[u64::MAX]))),
        (ones.len() as f64, last)
    );
    let drawn = Draw::with_replacement(1000).sample(&mut Stream::new(2), &ones).unwrap();
    assert_fits(&tally(drawn.iter().map(|index| index * 8 / ones.len()), 8), &[0.125; 8], "ones");
}
