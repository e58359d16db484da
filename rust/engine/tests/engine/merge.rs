use facefast_engine::geometry::Rect;
use facefast_engine::merge::{Candidate, MergeSpec, Method, Reranking};
use fastrand::Rng;

fn candidate(x: f32, normalized: f32) -> Candidate {
    Candidate {
        rect: [x, 0.0, x + 100.0, 100.0].into(),
        score: 10.0 * normalized,
        normalized,
        view: 0,
    }
}

/// The left edge and the score of each detection, from a weak cluster and a strong loner.
fn merged(reranking: Reranking, method: Method) -> Vec<[f32; 2]> {
    let candidates =
        [candidate(0.0, 0.5), candidate(8.0, 0.25), candidate(16.0, 0.25), candidate(500.0, 0.75)];
    let found =
        MergeSpec { reranking, method, overlap: 0.65, suppression: 0.65 }.merge(&candidates);
    found.iter().map(|merged| [merged.rect.x0.round(), merged.score]).collect()
}

#[test]
fn rerankings_weigh_a_cluster_against_a_loner() {
    let greedy = |reranking| merged(reranking, Method::GreedyNms);
    assert_eq!(greedy(Reranking::None), [[500.0, 7.5], [0.0, 5.0]]);
    assert_eq!(greedy(Reranking::Normalization), [[500.0, 0.75], [0.0, 0.5]]);
    assert_eq!(greedy(Reranking::OverlapRerank), [[0.0, 0.5], [500.0, 0.75 / 4.0]]);
    assert_eq!(greedy(Reranking::SumOfOverlap), [[0.0, 1.0], [500.0, 0.75]]);
}

#[test]
fn combination_averages_a_cluster_by_score() {
    assert_eq!(merged(Reranking::None, Method::Combination), [[500.0, 7.5], [6.0, 5.0]]);
}

#[test]
fn suppression_matches_comparing_all_pairs() {
    let mut rng = Rng::with_seed(1);
    let mut random = |i: usize| {
        let side = 400.0 / (1.0 + 60.0 * rng.f32());
        let rect =
            Rect::centered(rng.f32() * 600.0 - 50.0, rng.f32() * 600.0 - 50.0, 0.8 * side, side);
        Candidate { rect, score: -(i as f32), normalized: 1.0, view: 0 }
    };
    let candidates: Vec<Candidate> = (0..1500).map(&mut random).collect();
    let mut expected: Vec<Rect> = Vec::new();
    for candidate in &candidates {
        if expected.iter().all(|kept| kept.iom(&candidate.rect) <= 0.4) {
            expected.push(candidate.rect);
        }
    }
    let spec = MergeSpec {
        reranking: Reranking::None,
        method: Method::GreedyNms,
        overlap: 0.65,
        suppression: 0.4,
    };
    assert_eq!(
        spec.merge(&candidates).iter().map(|merged| merged.rect).collect::<Vec<_>>(),
        expected
    );
}
