//! Times drawlots beside rand and rand_distr, with the same generator on both sides.
//!
//! ```text
//! cargo bench                     every job on shuffled Zipf weights
//! cargo bench -- dynamic n=1e5    the lines that contain all of these words
//! cargo bench -- sweep            other shapes, types and sizes, ranked worst first
//! ```
//!
//! Each figure is the best of several interleaved rounds. Answers are checked outside the timing.

use std::hint::black_box;
use std::time::{Duration, Instant};

use drawlots::{AliasMatrix, AliasTable, Draw, DynamicSampler, Reservoir, Scale, Stream, Weight};
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::{SmallRng, StdRng};
use rand::seq::{SliceRandom, index};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::weighted::{AliasableWeight, WeightedAliasIndex, WeightedTreeIndex};

// How many times as fast as the fastest peer each kind of job should be.
const BULK: f64 = 3.0;
const SINGLE: f64 = 1.0;
const OTHER: f64 = 2.0;

/// Draws in one timed call.
const DRAWS: usize = 1 << 17;

/// One way to do a job: runs it so many times, checks the answer, and gives the time taken.
struct Side<'a>(&'static str, Box<dyn FnMut(u32) -> Duration + 'a>);

/// `work` gets a generator and a list to write draws to. `check` gets that list and what it returned.
fn side<'a, R: SeedableRng + 'a, T>(
    name: &'static str,
    len: usize,
    mut work: impl FnMut(&mut R, &mut Vec<usize>) -> T + 'a,
    check: impl Fn(&[usize], T) + 'a,
) -> Side<'a> {
    let (mut rng, mut out) = (R::seed_from_u64(1), vec![usize::MAX; len]);
    let run = move |calls| {
        let start = Instant::now();
        (1..calls).for_each(|_| drop(black_box(work(&mut rng, black_box(&mut out)))));
        let answer = black_box(work(&mut rng, black_box(&mut out)));
        let elapsed = start.elapsed();
        check(&out, answer);
        elapsed
    };
    Side(name, Box::new(run))
}

/// A side that writes `len` indices.
fn drawing<'a>(
    name: &'static str,
    len: usize,
    work: impl FnMut(&mut SmallRng, &mut Vec<usize>) + 'a,
    check: impl Fn(&[usize]) + 'a,
) -> Side<'a> {
    side(name, len, work, move |out, ()| {
        assert_eq!(out.len(), len);
        check(out);
    })
}

/// A side that builds a sampler, which is checked by drawing from it.
fn building<'a, D: Distribution<usize>>(
    name: &'static str,
    truth: &'a Truth,
    build: impl Fn() -> D + 'a,
) -> Side<'a> {
    let check = |_: &[usize], built: D| {
        truth.with(&built.sample_iter(SmallRng::seed_from_u64(2)).take(2000).collect::<Vec<_>>());
    };
    side(name, 0, move |_: &mut SmallRng, _| build(), check)
}

fn singly(sampler: &impl Distribution<usize>, rng: &mut impl Rng, out: &mut [usize]) {
    out.iter_mut().for_each(|drawn| *drawn = sampler.sample(rng));
}

/// The weights, and the middle of each one's share of 0..1.
struct Truth {
    weights: Vec<f64>,
    middles: Vec<f64>,
    total: f64,
}

impl Truth {
    fn new(weights: Vec<f64>) -> Self {
        let (total, mut sum) = (weights.iter().sum::<f64>(), 0.0);
        let middle = |weight: &f64| {
            sum += weight;
            (sum - weight / 2.0) / total
        };
        Self { middles: weights.iter().map(middle).collect(), weights, total }
    }

    /// No zeros, and the mean of the middles is within seven standard errors of a half.
    fn with(&self, drawn: &[usize]) {
        assert!(drawn.iter().all(|&index| self.weights[index] > 0.0), "a zero was drawn");
        let excess: f64 = drawn.iter().map(|&index| self.middles[index] - 0.5).sum();
        assert!(excess.abs() <= 7.0 * (drawn.len() as f64 / 12.0).sqrt(), "the shares are wrong");
    }

    /// No zeros or repeats, and no item left out that had 40 expected draws.
    fn without(&self, drawn: &[usize]) {
        let mut left = self.weights.clone();
        assert!(drawn.iter().all(|&index| std::mem::take(&mut left[index]) > 0.0), "a repeat");
        assert!(left.iter().all(|weight| weight / self.total * (drawn.len() as f64) < 40.0));
    }
}

struct Bench {
    filters: Vec<String>,
    sweep: bool,
    /// The weights that the jobs now run on.
    case: String,
    /// Each line, after its ratio as a share of its target.
    lines: Vec<(f64, String)>,
}

impl Bench {
    fn wants(&self, job: &str) -> bool {
        let label = format!("{job} {} ", self.case);
        self.filters.iter().all(|word| label.contains(word))
    }

    /// The best nanoseconds a call for each side.
    fn best(&self, sides: &mut [Side]) -> Vec<f64> {
        let least = Duration::from_millis(if self.sweep { 1 } else { 5 });
        let (start, mut calls) = (Instant::now(), vec![1; sides.len()]);
        let mut best = vec![f64::INFINITY; sides.len()];
        for round in 0..8 {
            for (i, Side(_, run)) in sides.iter_mut().enumerate() {
                // A side that is slow and far behind the other peers gets no second round.
                if round > 0
                    && best[i] > 2e7
                    && best[1..].iter().any(|&peer| 2.0 * peer < best[i])
                    && i > 0
                {
                    continue;
                }
                let each = run(calls[i]).as_secs_f64().max(1e-9) / f64::from(calls[i]);
                best[i] = best[i].min(each * 1e9);
                calls[i] = (least.as_secs_f64() / each).ceil() as u32;
            }
            if round >= 1 && start.elapsed() > 150 * least {
                break;
            }
        }
        best
    }

    /// Times our side, which is the first, beside its peers, per one of `units`.
    fn race<'a>(
        &mut self,
        job: &str,
        target: f64,
        units: usize,
        sides: impl FnOnce() -> Vec<Side<'a>>,
    ) {
        if !self.wants(job) {
            return;
        }
        let mut sides = sides();
        let best: Vec<_> = self.best(&mut sides).iter().map(|time| time / units as f64).collect();
        let mut line = format!("{job:<37}{:<22}{:>10.2}", self.case, best[0]);
        if let Some(i) = (1..sides.len()).min_by(|&a, &b| best[a].total_cmp(&best[b])) {
            let (peer, name, ratio) = (best[i], sides[i].0, best[i] / best[0]);
            let verdict = if ratio >= target { "met" } else { "MISSED" };
            line += &format!("{peer:>12.2}{ratio:>10.2}x{target:>6}x  {verdict:<8}{name}");
            self.lines.push((ratio / target, line.clone()));
        }
        if !self.sweep {
            println!("{line}");
        }
    }
}

fn floor<R: Rng + SeedableRng>(bench: &mut Bench, name: &str) {
    let check = |_: &[usize], words: [u64; 256]| assert_ne!(words[0], words[255]);
    let bulk = |rng: &mut R, _: &mut Vec<usize>| {
        let mut words = [0; 256];
        (0..64).for_each(|_| rng.fill(black_box(&mut words)));
        words
    };
    let single = |rng: &mut R, _: &mut Vec<usize>| {
        let mut words = [0; 256];
        (0..64).for_each(|_| black_box(&mut words).fill_with(|| rng.next_u64()));
        words
    };
    bench.race(&format!("floor: {name} in bulk, a word"), 0.0, 1 << 14, || {
        vec![side("", 0, bulk, check)]
    });
    bench.race(&format!("floor: {name} singly, a word"), 0.0, 1 << 14, || {
        vec![side("", 0, single, check)]
    });
}

/// A type of weight that both libraries take.
trait Number:
    Weight + AliasableWeight + Into<f64> + rand::distr::weighted::Weight + Default + 'static
{
}
impl Number for f64 {}
impl Number for f32 {}
impl Number for u32 {}

/// rand_distr takes ownership, so its build includes a copy.
fn their_table<W: Number>(weights: &[W]) -> WeightedAliasIndex<W> {
    WeightedAliasIndex::new(weights.to_vec()).unwrap()
}

fn table_draws<W: Number, R: Rng + SeedableRng>(
    bench: &mut Bench,
    job: &str,
    weights: &[W],
    truth: &Truth,
) {
    let bulk = job.contains("bulk");
    bench.race(job, if bulk { BULK } else { SINGLE }, DRAWS, || {
        let (ours, theirs) = (AliasTable::new(weights).unwrap(), their_table(weights));
        let check = |out: &[usize], ()| truth.with(out);
        let draw = move |rng: &mut R, out: &mut Vec<usize>| match bulk {
            true => ours.sample_into(rng, out),
            false => singly(&ours, rng, out),
        };
        let peer = move |rng: &mut R, out: &mut Vec<usize>| singly(&theirs, rng, out);
        vec![side("", DRAWS, draw, check), side("WeightedAliasIndex", DRAWS, peer, check)]
    });
}

fn tables<W: Number>(bench: &mut Bench, weights: &[W], truth: &Truth) {
    table_draws::<W, SmallRng>(bench, "table bulk draw", weights, truth);
    table_draws::<W, StdRng>(bench, "table bulk draw, StdRng", weights, truth);
    table_draws::<W, SmallRng>(bench, "table single draw", weights, truth);
    bench.race("table build, an item", OTHER, weights.len(), || {
        vec![
            building("", truth, || AliasTable::new(weights).unwrap()),
            building("WeightedAliasIndex", truth, || their_table(weights)),
        ]
    });
}

fn dynamic<W: Number>(bench: &mut Bench, weights: &[W], truth: &Truth) {
    const PEER: &str = "WeightedTreeIndex";
    let (len, ours) = (weights.len(), || DynamicSampler::new(weights).unwrap());
    // In `f64` for every type of weight, as ours is.
    let theirs = || WeightedTreeIndex::<f64>::new(weights.iter().map(|w| w.to_f64())).unwrap();
    bench.race("dynamic build, an item", OTHER, len, || {
        vec![building("", truth, ours), building(PEER, truth, theirs)]
    });
    let (count, check) = (DRAWS / 4, |out: &[usize]| truth.with(out));
    for (kind, target, batched) in [("single", SINGLE, false), ("batched", OTHER, true)] {
        bench.race(&format!("dynamic {kind} draw"), target, count, || {
            let (ours, theirs) = (ours(), theirs());
            let draw = move |rng: &mut SmallRng, out: &mut Vec<usize>| match batched {
                true => out.chunks_mut(256).for_each(|out| ours.sample_into(rng, out).unwrap()),
                false => singly(&ours, rng, out),
            };
            let peer = drawing(PEER, count, move |rng, out| singly(&theirs, rng, out), check);
            vec![drawing("", count, draw, check), peer]
        });
        // Every update differs from the one before, since both sides skip one that changes nothing.
        let mut rng = SmallRng::seed_from_u64(3);
        let at: &Vec<_> = &(0..count).map(|_| rng.random_range(0..len)).collect();
        let new = &[2.0, 1.0].map(|by| {
            at.iter().map(|&i| (by + rng.random::<f64>()) * truth.weights[i]).collect::<Vec<_>>()
        });
        let check = |_: &[usize], (found, right): (f64, f64)| {
            assert!((found - right).abs() <= 1e-9 * truth.total, "an update was lost");
        };
        bench.race(&format!("dynamic {kind} update"), OTHER, count, || {
            let (mut ours, mut theirs, mut turns) = (ours(), theirs(), new.iter().cycle());
            let mut their_turns = turns.clone();
            let update = move |_: &mut SmallRng, _: &mut Vec<usize>| {
                let new = turns.next().unwrap();
                if batched {
                    let batches = at.chunks(256).zip(new.chunks(256));
                    batches.for_each(|(at, new)| ours.set_many(at, new).unwrap());
                } else {
                    at.iter().zip(new).for_each(|(&i, &weight)| ours.set(i, weight).unwrap());
                }
                (ours.get(at[count - 1]).unwrap(), new[count - 1])
            };
            let peer = move |_: &mut SmallRng, _: &mut Vec<usize>| {
                let new = their_turns.next().unwrap();
                at.iter().zip(new).for_each(|(&i, &weight)| theirs.update(i, weight).unwrap());
                (theirs.get(at[count - 1]), new[count - 1])
            };
            vec![side("", 0, update, check), side(PEER, 0, peer, check)]
        });
    }
}

fn their_distinct<'a>(
    truth: &'a Truth,
    k: usize,
    weight: impl Fn(usize) -> f64 + Copy + 'a,
) -> Side<'a> {
    let draw = move |rng: &mut SmallRng, out: &mut Vec<usize>| {
        *out = index::sample_weighted(rng, truth.weights.len(), weight, k).unwrap().into_vec();
    };
    drawing("sample_weighted", k, draw, |out| truth.without(out))
}

fn one_shot<'a, W: Weight>(
    draw: Draw,
    k: usize,
    weights: &'a [W],
    check: impl Fn(&[usize]) + 'a,
) -> Side<'a> {
    drawing("", k, move |rng, out| *out = draw.sample(rng, weights).unwrap(), check)
}

/// The usual ways to make `k` draws with replacement from weights that `masses` gives anew.
fn their_once<'a, I>(
    truth: &'a Truth,
    k: usize,
    masses: impl Fn() -> I + Copy + 'a,
) -> Vec<Side<'a>>
where
    I: Iterator<Item = f64>,
{
    let check = |out: &[usize]| truth.with(out);
    let search = move |rng: &mut SmallRng, out: &mut Vec<usize>| {
        *out = WeightedIndex::<f64>::new(masses()).unwrap().sample_iter(rng).take(k).collect();
    };
    let table = move |rng: &mut SmallRng, out: &mut Vec<usize>| {
        *out =
            WeightedAliasIndex::new(masses().collect()).unwrap().sample_iter(rng).take(k).collect();
    };
    let mut sides = vec![drawing("WeightedIndex", k, search, check)];
    sides.extend((k > 1).then(|| drawing("WeightedAliasIndex", k, table, check)));
    sides
}

/// The distinct ones of these sizes that lie in `1..=most`.
fn sizes<const N: usize>(named: [(&str, usize); N], most: usize) -> Vec<(&str, usize)> {
    let mut sizes: Vec<_> = named.into_iter().filter(|(_, k)| (1..=most).contains(k)).collect();
    sizes.dedup_by_key(|size| size.1);
    sizes
}

fn once<W: Number>(bench: &mut Bench, weights: &[W], truth: &Truth) {
    let (len, positive) = (weights.len(), truth.weights.iter().filter(|&&w| w > 0.0).count());
    // At ten million, one large sample takes the peer several seconds.
    let most = 1_000_000;
    let (with, without) = (|out: &[usize]| truth.with(out), |out: &[usize]| truth.without(out));
    for (name, k) in sizes([("1", 1), ("n/100", len / 100), ("n", len)], most) {
        bench.race(&format!("once k={name}, an item"), OTHER, len, || {
            let mut sides = vec![one_shot(Draw::with_replacement(k), k, weights, with)];
            sides.extend(their_once(truth, k, || weights.iter().map(|w| w.to_f64())));
            sides
        });
    }
    let shares =
        [("10", 10), ("n/100", len / 100), ("n/10", len / 10), ("n/2", len / 2), ("n", len)];
    let peer = |k| their_distinct(truth, k, |i| weights[i].into());
    for (name, k) in sizes(shares, positive.min(most)) {
        bench.race(&format!("distinct k={name}, an item"), OTHER, len, || {
            vec![one_shot(Draw::without_replacement(k), k, weights, without), peer(k)]
        });
    }
    let k = (len / 100).clamp(1, 1000).min(positive);
    bench.race("reservoir, an item", OTHER, len, || {
        let stream = |rng: &mut SmallRng, out: &mut Vec<usize>| {
            let mut reservoir = Reservoir::new(k, Scale::Linear, rng);
            weights.chunks(1 << 16).for_each(|batch| reservoir.add(batch).unwrap());
            *out = reservoir.result().unwrap().iter().map(|&(at, ())| at as usize).collect();
        };
        vec![drawing("", k, stream, without), peer(k)]
    });
    let k = positive.min(10);
    bench.race("dynamic distinct k=10, a call", OTHER, 1, || {
        let mut ours = DynamicSampler::new(weights).unwrap();
        let draw = move |rng: &mut SmallRng, out: &mut Vec<usize>| {
            ours.sample_distinct_into(rng, out).unwrap();
        };
        vec![drawing("", k, draw, without), peer(k)]
    });
}

/// The peers get the softmax, as their users would have to give it.
fn logs(bench: &mut Bench, truth: &Truth) {
    let logits: &Vec<_> = &truth.weights.iter().map(|weight| weight.ln()).collect();
    let (len, positive) = (logits.len(), logits.iter().filter(|logit| logit.is_finite()).count());
    let masses = || {
        let most = logits.iter().copied().fold(f64::MIN, f64::max);
        logits.iter().map(move |logit| (logit - most).exp())
    };
    bench.race("log table build, an item", OTHER, len, || {
        vec![
            building("", truth, || AliasTable::with_scale(logits, Scale::Log).unwrap()),
            building("WeightedAliasIndex", truth, || {
                WeightedAliasIndex::new(masses().collect()).unwrap()
            }),
        ]
    });
    bench.race("log once k=1, an item", OTHER, len, || {
        let draw = Draw::with_replacement(1).scale(Scale::Log);
        let ours = one_shot(draw, 1, logits, |out| truth.with(out));
        std::iter::once(ours).chain(their_once(truth, 1, masses)).collect()
    });
    let k = (len / 100).max(2).min(positive);
    bench.race("log distinct k=n/100, an item", OTHER, len, || {
        let draw = Draw::without_replacement(k).scale(Scale::Log);
        let ours = one_shot(draw, k, logits, |out| truth.without(out));
        vec![ours, their_distinct(truth, k, |i| logits[i].exp())]
    });
}

/// Rows of ten, beside one table for each row.
fn matrix(bench: &mut Bench, truth: &Truth) {
    const PEER: &str = "a WeightedAliasIndex a row";
    let (weights, rows) = (&truth.weights, truth.weights.len() / 10);
    if rows * 10 != weights.len() || weights.contains(&0.0) {
        return;
    }
    let ours = || AliasMatrix::from_dense(weights, rows, 1).unwrap();
    let theirs = || weights.chunks(10).map(their_table).collect::<Vec<_>>();
    let mut rng = SmallRng::seed_from_u64(4);
    let at: &Vec<_> = &(0..DRAWS).map(|_| rng.random_range(0..rows)).collect();
    let step = |ours: &AliasMatrix, rng: &mut SmallRng, out: &mut [usize]| {
        ours.sample_into(rng, &at[..out.len()], None, out).unwrap();
    };
    let their_step =
        |theirs: &Vec<WeightedAliasIndex<f64>>, rng: &mut SmallRng, out: &mut [usize]| {
            out.iter_mut().zip(at).for_each(|(to, &row)| *to = theirs[row].sample(rng));
        };
    let check = |out: &[usize]| {
        let excess = |(&column, &row): (&usize, &usize)| {
            let row = &weights[row * 10..][..10];
            (row[..column].iter().sum::<f64>() + row[column] / 2.0) / row.iter().sum::<f64>() - 0.5
        };
        let excess: f64 = out.iter().zip(at).map(excess).sum();
        assert!(excess.abs() <= 7.0 * (out.len() as f64 / 12.0).sqrt(), "the shares are wrong");
    };
    let check_steps = |step: &dyn Fn(&mut SmallRng, &mut [usize])| {
        let mut out = [0; 2000];
        step(&mut SmallRng::seed_from_u64(5), &mut out);
        check(&out);
    };
    bench.race("matrix build, an entry", OTHER, weights.len(), || {
        vec![
            side(
                "",
                0,
                |_: &mut SmallRng, _| ours(),
                |_, built| check_steps(&|rng, out| step(&built, rng, out)),
            ),
            side(
                PEER,
                0,
                |_: &mut SmallRng, _| theirs(),
                |_, built| check_steps(&|rng, out| their_step(&built, rng, out)),
            ),
        ]
    });
    bench.race("matrix step", OTHER, DRAWS, || {
        let (ours, theirs) = (ours(), theirs());
        vec![
            drawing("", DRAWS, move |rng, out| step(&ours, rng, out), check),
            drawing(PEER, DRAWS, move |rng, out| their_step(&theirs, rng, out), check),
        ]
    });
}

fn shape(name: &str, len: usize) -> Vec<f64> {
    let mut rng = SmallRng::seed_from_u64(0);
    let weight = |i: usize| match name {
        "uniform" => rng.random(),
        "equal" => 1.0,
        "rising" => 1.0 / (len - i) as f64,
        "geometric" => 0.5f64.powf(i as f64 * (900.0 / len as f64).min(1.0)),
        "giant" => 1.0 + f64::from(i == 0) * 1e12,
        "zeros" => f64::from(i.is_multiple_of(100)),
        _ => 1.0 / (i + 1) as f64,
    };
    let mut weights: Vec<_> = (0..len).map(weight).collect();
    if !matches!(name, "rising" | "falling") {
        weights.shuffle(&mut rng);
    }
    weights
}

fn run<W: Number>(bench: &mut Bench, name: &str, len: usize, convert: fn(f64) -> W) {
    let size = if len < 1000 { len.to_string() } else { format!("{len:e}") };
    bench.case = format!("n={size} {name} {}", std::any::type_name::<W>());
    let weights: Vec<_> = shape(name, len).into_iter().map(convert).collect();
    let truth = Truth::new(weights.iter().map(|weight| weight.to_f64()).collect());
    tables(bench, &weights, &truth);
    dynamic(bench, &weights, &truth);
    once(bench, &weights, &truth);
    if size_of::<W>() == size_of::<f64>() {
        logs(bench, &truth);
        matrix(bench, &truth);
    }
}

fn main() {
    let mut filters: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, without the flag.
    if !filters.iter().any(|word| word == "--bench") {
        return;
    }
    let sweep = filters.iter().any(|word| word == "sweep");
    filters.retain(|word| word != "--bench" && word != "sweep");
    let mut bench = Bench { filters, sweep, case: String::new(), lines: Vec::new() };
    println!(
        "{:<37}{:<22}   ours, ns    peer, ns      ratio target  verdict peer",
        "job", "weights"
    );
    if sweep {
        for len in [1000, 100_000] {
            for name in ["uniform", "equal", "rising", "falling", "geometric", "giant", "zeros"] {
                run(&mut bench, name, len, |weight| weight);
            }
            run(&mut bench, "Zipf", len, |weight| weight as f32);
            // Small enough for the peer, which multiplies integer weights by their number.
            run(&mut bench, "Zipf", len, |weight| (weight * 3e4).ceil() as u32);
        }
        [2, 4, 10, 30, 100, 300].into_iter().for_each(|len| run(&mut bench, "Zipf", len, |w| w));
        bench.lines.sort_by(|a, b| a.0.total_cmp(&b.0));
        bench.lines.iter().for_each(|(_, line)| println!("{line}"));
    } else {
        floor::<Stream>(&mut bench, "Stream");
        floor::<SmallRng>(&mut bench, "SmallRng");
        floor::<StdRng>(&mut bench, "StdRng");
        for len in [1000, 100_000, 1_000_000, 10_000_000] {
            run(&mut bench, "Zipf", len, |weight| weight);
        }
    }
    let met = bench.lines.iter().filter(|(share, _)| *share >= 1.0).count();
    println!("{met} of {} targets met", bench.lines.len());
}
