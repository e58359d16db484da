//! Faces come in groups of about one size. Among sure faces, a blur is more often another.

use super::Neighbors;
use crate::geometry::Rect;
use crate::refine::guess::Guess;

/// A face counts less with its distance, and not at all from so many heights away. One that is
/// nearer than the first number is the same face.
const NEAR: (f32, f32) = (0.7, 11.0);
/// The ratio of heights at which it counts no more.
const UNLIKE: f32 = 1.8;
/// From the first of these scores to the second, it comes to count in full.
const SURE: (f32, f32) = (0.5, 3.0);

/// For each guess, about how many other sure faces of its size lie near it.
pub fn company(guesses: &[Guess]) -> Vec<f32> {
    let around = |guess: &Guess| {
        let side = NEAR.1 * guess.size[1];
        Rect::centered(guess.center[0], guess.center[1], side, side)
    };
    let sure: Vec<&Guess> = guesses.iter().filter(|guess| guess.score > SURE.0).collect();
    let neighbors = Neighbors::new(&sure.iter().copied().map(around).collect::<Vec<_>>());
    let of = |guess: &Guess| {
        let mut sum = 0.0;
        neighbors.around(&around(guess), 0.0, |i| sum += weight(guess, sure[i]));
        sum
    };
    guesses.iter().map(of).collect()
}

fn weight(guess: &Guess, other: &Guess) -> f32 {
    let ([x, y], [_, height]) = (guess.center, guess.size);
    let squared = (x - other.center[0]).powi(2) + (y - other.center[1]).powi(2);
    let distance = (squared / (height * other.size[1])).sqrt();
    let ratio = (height / other.size[1]).max(other.size[1] / height);
    let shares = [
        if distance > NEAR.0 { 1.0 - distance / NEAR.1 } else { 0.0 },
        (UNLIKE - ratio) / (UNLIKE - 1.0),
        (other.score - SURE.0) / (SURE.1 - SURE.0),
    ];
    shares.iter().map(|share| share.clamp(0.0, 1.0)).product()
}
