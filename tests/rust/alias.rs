//! Tables and matrix rows: their exact distribution, counted over all 2^64 words.

use drawlots::{AliasMatrix, AliasTable, Scale, Stream};
use num_bigint::BigUint;
use rand::distr::Distribution;

use crate::support::*;

/// `n * 2^-60 + 2^-48`, in units of 2^-60.
pub fn bound(len: usize) -> usize {
    len + (1 << 12)
}

/// How many words give each index, and the words on both sides of each boundary. A cell has an
/// equal run of words, which gives its own index and then its alias.
pub fn count_words(len: usize, draw: &dyn Fn(u64) -> usize) -> (Vec<BigUint>, Vec<u64>) {
    let start = |cell: usize| (cell as u128 * ALL_WORDS).div_ceil(len as u128);
    let (mut counts, mut edges) = (vec![0; len], Vec::new());
    for cell in 0..len {
        let (low, high) = (start(cell), start(cell + 1));
        let (first, last) = (draw(low as u64), draw((high - 1) as u64));
        let split = if first == last { low } else { bisect(low, high, |word| draw(word) == last) };
        assert!(first == last || first == cell);
        counts[first] += split - low;
        counts[last] += high - split;
        edges.extend([low, split.max(low + 1) - 1, split, high - 1].map(|word| word as u64));
    }
    (counts.into_iter().map(BigUint::from).collect(), edges)
}

fn check_read_back(weights: &[f64], case: &str) -> AliasTable {
    let (table, len) = (AliasTable::new(weights).unwrap(), weights.len());
    let chances = table.probabilities().unwrap();
    assert_eq!((table.len(), table.cells().len()), (len, len));
    assert_within(&exact(&chances), weights, bound(len), (case, len));
    assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-10);
    table
}

fn check_table(weights: &[f64], case: &str) {
    let (table, len) = (check_read_back(weights, case), weights.len());
    let draw = |word| table.sample(&mut Words(&[word]));
    let (counts, edges) = count_words(len, &draw);
    assert_within(&counts, weights, bound(len), (case, len));
    let mut bulk = vec![0; edges.len()];
    table.sample_into(&mut Words(&edges), &mut bulk);
    assert!(edges.iter().map(|&word| draw(word)).eq(bulk), "{case} {len}");

    let mut classic = vec![0.0; len];
    for (i, (chance, alias)) in table.cells().enumerate() {
        assert!((0.0..=1.0).contains(&chance) && (chance == 1.0) == (alias == i));
        assert!(weights[alias] > 0.0 && (weights[i] > 0.0 || chance == 0.0));
        classic[i] += chance / len as f64;
        classic[alias] += (1.0 - chance) / len as f64;
    }
    let right = chances(weights, Scale::Linear);
    assert!(classic.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-12), "{case} {len}");
}

fn hard_weights() -> Vec<Vec<f64>> {
    vec![
        vec![f64::from(1.0f32 / 3.0); 3],
        vec![0.2, 0.2, 0.0],
        vec![1e308, 1e308, 0.0],
        vec![1e-300, 3e-300, 0.0],
        vec![1e-309, 3e-309],
        vec![0.0, TINY],
        vec![1.0, -0.0],
        vec![f64::MAX; 200],
        vec![f64::MAX, TINY, 0.0, f64::MAX / 3.0],
        [vec![1.0; 16], vec![1.1e-16; 4080]].concat(),
    ]
}

#[test]
fn tables_of_all_shapes_are_within_the_bound() {
    for len in [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 63, 64, 65, 127, 128, 129, 300] {
        shapes(len).iter().for_each(|(name, weights)| check_table(weights, name));
    }
}

#[test]
fn tables_of_hard_weights_are_within_the_bound() {
    hard_weights().iter().for_each(|weights| check_table(weights, "hard"));
    check_read_back(&[0.1, 0.0].repeat(50_000), "tenths");
    // No one of these can move the total, but together they count.
    check_read_back(&[vec![1.0], vec![8e-19; 30_000]].concat(), "dust");
}

#[test]
fn a_power_of_two_does_not_change_the_table() {
    let weights = small_weights(150);
    for exponent in (-1074..=1021).step_by(5) {
        let scaled = AliasTable::new(&times(&weights, pow2(exponent)));
        assert!(scaled == AliasTable::new(&weights), "2^{exponent}");
    }
}

#[test]
fn equal_weights_give_full_cells() {
    for len in 1..70 {
        let table = AliasTable::new(&vec![1.0; len]).unwrap();
        assert!(table.cells().eq((0..len).map(|i| (1.0, i))), "{len}");
    }
}

#[test]
fn log_weights_give_the_softmax() {
    let mut cases =
        vec![vec![-900.0, -901.0], vec![1e308, -1e308], vec![f64::MIN, NEVER, f64::MIN]];
    for len in [1, 15, 16, 17, 140] {
        cases.extend([0.0, -900.0, 900.0].map(|shift| logs(&small_weights(len), shift)));
        // The largest in each lane and in the tail, where missing it would overflow.
        cases.extend(
            (0..len.min(34)).map(|at| (0..len).map(|i| f64::from(i == at) * 800.0).collect()),
        );
    }
    cases.push((0..500).map(|i| f64::from(i) * -0.083).collect());
    for logits in cases {
        let found = AliasTable::with_scale(&logits, Scale::Log).unwrap().probabilities().unwrap();
        let most = logits.iter().copied().fold(NEVER, f64::max);
        let masses: Vec<_> = logits.iter().map(|logit| (logit - most).exp()).collect();
        assert_within(&exact(&found), &masses, bound(logits.len()), &logits);
    }
}

#[test]
fn table_draws_do_not_depend_on_calls_or_workers() {
    // The larger table is prefetched, and the draws are enough for two threads.
    for (len, draws) in [(7, 1000), (1_600_000, 140_001)] {
        let table = AliasTable::new(&small_weights(len)).unwrap();
        let start = Stream::new(1).at(u64::MAX - 300);
        let mut end = start.clone();
        let singles: Vec<_> = (0..draws).map(|_| table.sample(&mut end)).collect();
        assert_eq!(end.position(), draws as u64 - 301);
        for (piece, workers) in [(3, 0), (257, 1), (draws, 2), (draws, usize::MAX)] {
            let (mut stream, mut out) = (start.clone(), vec![usize::MAX; draws]);
            out.chunks_mut(piece).for_each(|out| table.par_sample_into(&mut stream, out, workers));
            table.par_sample_into(&mut stream, &mut [], workers);
            assert!(out == singles && stream == end, "{len} {piece} {workers}");
        }
    }
}

#[test]
fn every_number_of_draws_gives_the_single_draws() {
    // Words are made 128 ahead in groups of up to 64, from even and odd places.
    for len in [7, 40_000] {
        let table = AliasTable::new(&small_weights(len)).unwrap();
        let rows: Vec<_> = (0..400).map(|i| i * 31 % (len / 7)).collect();
        let matrix = AliasMatrix::from_dense(&small_weights(len / 7 * 7), len / 7, 1).unwrap();
        for start in [0, 1, u64::MAX - 199, u64::MAX - 200].map(|at| Stream::new(2).at(at)) {
            let singles: Vec<_> = (&table).sample_iter(start.clone()).take(400).collect();
            let mut stream = start.clone();
            let steps: Vec<_> =
                rows.iter().map(|&row| matrix.try_sample(&mut stream, row).unwrap()).collect();
            for count in 0..400 {
                let mut streams = [(); 4].map(|()| start.clone());
                let mut outs = [(); 4].map(|()| vec![usize::MAX; count]);
                let rows = &rows[..count];
                table.sample_into(&mut streams[0], &mut outs[0]);
                table.par_sample_into(&mut streams[1], &mut outs[1], 1);
                matrix.sample_into(&mut streams[2], rows, None, &mut outs[2]).unwrap();
                matrix.par_sample_into(&mut streams[3], rows, None, &mut outs[3], 1).unwrap();
                assert!(outs == [&singles, &singles, &steps, &steps].map(|all| &all[..count]));
                let end = start.position().wrapping_add(count as u64);
                assert_eq!(streams.map(|stream| stream.position()), [end; 4]);
            }
        }
    }
}

fn csr(rows: &[Vec<f64>]) -> (Vec<i64>, Vec<f64>) {
    let ends = rows.iter().scan(0, |end, row| {
        *end += row.len() as i64;
        Some(*end)
    });
    (std::iter::once(0).chain(ends).collect(), rows.concat())
}

#[test]
fn matrix_rows_are_within_the_bound() {
    // Long rows come before short ones, to show up scratch memory that is left over.
    let mut rows = hard_weights();
    rows.extend([130, 1, 17, 2, 64, 3].into_iter().flat_map(shapes).map(|(_, row)| row));
    let rows: Vec<_> = rows.into_iter().flat_map(|row| [vec![], row, vec![0.0; 2]]).collect();
    let (indptr, data) = csr(&rows);
    // No columns, the largest that entries hold two of, and larger ones.
    for shift in [0, 0xff_ff00 - data.len(), 0xff_ff01 - data.len(), 1 << 31] {
        let columns: Vec<_> = (0..data.len()).map(|entry| (entry + shift) as i64).collect();
        let columns = (shift > 0).then_some(&columns[..]);
        let matrix = AliasMatrix::from_csr(&indptr, columns, &data, 1).unwrap();
        assert_eq!((matrix.rows(), matrix.entries()), (rows.len(), data.len()));
        for (row, weights) in rows.iter().enumerate().skip(1).step_by(3) {
            let draw = |word| matrix.try_sample(&mut Words(&[word]), row).unwrap();
            let first = shift + indptr[row] as usize;
            let (counts, edges) = count_words(weights.len(), &|word| draw(word) - first);
            assert_within(&counts, weights, bound(weights.len()), row);
            let mut bulk = vec![0; edges.len()];
            matrix.sample_into(&mut Words(&edges), &[row], None, &mut bulk).unwrap();
            assert!(edges.iter().map(|&word| draw(word)).eq(bulk), "{row}");
            assert!(matrix.try_sample(&mut Words(&[]), row + 1).is_err());
        }
    }
}

#[test]
fn a_nearly_full_cell_is_not_taken_for_a_row_of_zeros() {
    for alias in [0xff_feff, 0xff_ff00, 0xff_ffff, u32::MAX] {
        let matrix =
            AliasMatrix::from_csr(&[0, 2], Some(&[7, alias]), &[1.0, 1.0 + 2e-15], 1).unwrap();
        let draw = |word| matrix.try_sample(&mut Words(&[word]), 0).unwrap();
        assert_eq!([0, (1 << 63) - 1].map(draw), [7, alias as usize]);
    }
}

#[test]
fn dense_rows_draw_as_their_tables() {
    let rows: Vec<_> = shapes(21).into_iter().map(|(_, row)| row).collect();
    let matrix = AliasMatrix::from_dense(&rows.concat(), rows.len(), 1).unwrap();
    let asked = [3, 0, 10, 3, 7];
    let (mut found, mut right) = ([0; 500], [0; 500]);
    let (mut ours, mut theirs) = (Stream::new(2), Stream::new(2));
    matrix.sample_into(&mut ours, &asked, None, &mut found).unwrap();
    for (&row, right) in asked.iter().zip(right.chunks_mut(100)) {
        AliasTable::new(&rows[row]).unwrap().sample_into(&mut theirs, right);
    }
    assert_eq!((found, ours), (right, theirs));
}

#[test]
fn repeated_columns_add_up_and_stored_zeros_are_never_drawn() {
    let last = i64::from(u32::MAX);
    let (indices, data) = ([2, 0, 2, 1, 1, last], [1.0, 1.0, 2.0, 0.0, 0.0, 5.0]);
    let matrix = AliasMatrix::from_csr(&[0, 0, 4, 5, 6], Some(&indices), &data, 1).unwrap();
    let evenly: Vec<_> = (0..1024).map(|i| i << 54).collect();
    let mut out = [0; 1024];
    matrix.sample_into(&mut Words(&evenly), &[1], None, &mut out).unwrap();
    assert_eq!(tally(out, 3), [256, 0, 768]);
    assert_eq!(matrix.try_sample(&mut Words(&[0]), 3), Ok(last as usize));
    for end in [4, usize::MAX] {
        let (mut stream, mut out) = (Stream::new(0), [0; 4]);
        matrix.sample_into(&mut stream, &[0, 3, 2, end], Some(end), &mut out).unwrap();
        assert_eq!((out, stream.position()), ([end, last as usize, end, end], 4));
    }
}

#[test]
fn a_matrix_may_have_no_rows_or_no_entries() {
    for rows in [0, 3] {
        let matrix = AliasMatrix::from_dense::<f64>(&[], rows, 1).unwrap();
        assert_eq!((matrix.rows(), matrix.entries()), (rows, 0));
        let mut out = [0; 2];
        matrix.sample_into(&mut Words(&[]), &[], None, &mut []).unwrap();
        matrix.sample_into(&mut Words(&[]), &[9], Some(9), &mut []).unwrap();
        matrix.sample_into(&mut Words(&[1, 2]), &[9], Some(9), &mut out).unwrap();
        assert_eq!(out, [9, 9]);
    }
}

#[test]
fn matrix_draws_do_not_depend_on_calls_or_workers() {
    let rows: Vec<_> = (0..3000).map(|row| small_weights(row * 7 % 181)).collect();
    let (indptr, data) = csr(&rows);
    let matrix = AliasMatrix::from_csr(&indptr, None, &data, 1).unwrap();
    assert!(AliasMatrix::from_csr(&indptr, None, &data, 3).unwrap() == matrix);
    // An odd number of rows with three draws each, so that two threads part inside a row.
    let asked: Vec<_> = (0..90_001).map(|i| i * 13 % 3001).collect();
    let (mut stream, mut whole) = (Stream::new(3), vec![0; 3 * asked.len()]);
    matrix.par_sample_into(&mut stream, &asked, Some(3000), &mut whole, 2).unwrap();
    let mut singly = Stream::new(3);
    for (i, &found) in whole.iter().enumerate() {
        let right = matrix.try_sample(&mut singly, asked[i / 3]).unwrap_or(3000);
        assert_eq!(found, right, "{i}");
        singly = singly.at(i as u64 + 1);
    }
    assert_eq!(stream, singly);
}

#[test]
fn one_draw_from_each_of_many_rows_comes_from_that_row() {
    let columns: Vec<_> = (0..700).rev().collect();
    let indptr: Vec<_> = (0..=700).collect();
    let matrix = AliasMatrix::from_csr(&indptr, Some(&columns), &[1.0; 700], 1).unwrap();
    let mut out = [0; 700];
    matrix.sample_into(&mut Stream::new(0), &indptr[..700], None, &mut out).unwrap();
    assert_eq!(out[..], columns);
}

#[test]
fn a_matrix_of_only_empty_rows_refuses_to_draw() {
    let matrix = AliasMatrix::from_dense::<f64>(&[], 3, 1).unwrap();
    assert!(matrix.sample_into(&mut Words(&[]), &[1], None, &mut [0]).is_err());
}

#[test]
fn a_second_worker_starts_at_its_own_walkers() {
    let swap = AliasMatrix::from_dense(&[0, 1, 1, 0], 2, 1).unwrap();
    let rows: Vec<_> = (0..140_001usize).map(|i| i.count_ones() as usize % 2).collect();
    let mut out = vec![2; rows.len()];
    swap.par_sample_into(&mut Stream::new(1), &rows, None, &mut out, 2).unwrap();
    assert!(rows.iter().map(|row| 1 - row).eq(out));
}
