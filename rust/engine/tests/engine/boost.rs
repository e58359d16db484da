use facefast_engine::cascade::soft::{NO_FEATURE, Trees};
use facefast_engine::exec::Exec;
use facefast_engine::train::boost::{Booster, TreeSettings};
use fastrand::Rng;

/// Fits one tree of depth 2 to a rule, and returns the share of samples that it gets right.
fn fit(rule: fn(&[u8]) -> bool, candidates: &[[u16; 2]], threads: usize) -> (Trees, f64) {
    let (mut rng, exec) = (Rng::with_seed(1), Exec { threads, ..Exec::serial() });
    let mut samples: Vec<[u8; 40]> = (0..3000).map(|_| [(); 40].map(|()| rng.u8(..128))).collect();
    samples.sort_by_key(|sample| !rule(sample));
    let rows: Vec<&[u8]> = samples.iter().map(|sample| &sample[..]).collect();
    let positives = rows.iter().filter(|row| rule(row)).count();
    let mut booster = Booster::new(&rows, vec![1.0; 3000], positives, 0, exec).unwrap();
    let (tree, loss) = booster
        .step(TreeSettings { depth: 2, candidates, samples: 6000, learning_rate: 0.2 }, exec)
        .unwrap();
    assert!(loss < 1.0);
    let right = rows.iter().filter(|row| (tree.leaf(0, |i| row[i]) > 0) == rule(row)).count();
    (tree, right as f64 / 3000.0)
}

#[test]
fn a_tree_recovers_two_thresholds_on_any_number_of_threads() {
    let singles: Vec<[u16; 2]> = (0..40).map(|i| [i, NO_FEATURE]).collect();
    let [(alone, right), (together, _)] =
        [1, 3].map(|threads| fit(|s| s[3] > 40 && s[37] <= 90, &singles, threads));
    assert!(right > 0.999, "{right}");
    assert_eq!(
        (alone.features, alone.thresholds, alone.leaves),
        (together.features, together.thresholds, together.leaves)
    );
}

#[test]
fn a_tree_recovers_a_difference() {
    let (tree, right) =
        fit(|s| s[5] + 20 > s[6], &[[5, NO_FEATURE], [6, NO_FEATURE], [5, 7], [5, 6]], 1);
    assert_eq!((tree.features[0], tree.thresholds[0]), ([5, 6], -20));
    assert!(right > 0.999, "{right}");
}
