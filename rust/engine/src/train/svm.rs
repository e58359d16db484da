//! A linear SVM by dual coordinate descent (Hsieh et al., 2008), for the latent SVM's convex step:
//!
//! `minimise |w|^2 / 2 + sum over examples of cost * max(0, max over its rows of 1 - y w . x)`
//!
//! with lower bounds on some weights. An example's rows share one slack, so their dual variables
//! add up to at most its cost. A step moves some of that mass from the row that needs it least to
//! the row that needs it most, where the slack counts as a row of zeros. The weights are the sum
//! of `alpha y x`, raised to their bounds.

use fastrand::Rng;

use crate::exec::Exec;
use crate::simd::{Isa, dispatch};

/// The bytes of a row are summed in this many lanes, whatever the instruction set.
pub const CHUNK: usize = 32;

/// The passes over the rows that may still move, between two looks at all rows.
const PASSES: usize = 8;

/// One placement of an example. It is zero outside the weights of its component.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub bytes: &'a [[i8; CHUNK]],
    pub floats: &'a [f32],
    pub component: usize,
    /// 1 or -1.
    pub label: f32,
    pub example: i64,
    /// That of an example's first row counts.
    pub cost: f32,
}

pub struct Problem<'a> {
    pub rows: Vec<Row<'a>>,
    pub components: usize,
    /// What a byte is multiplied by.
    pub scale: f32,
    /// The least weight of each float.
    pub bounds: &'a [f32],
}

#[derive(Clone)]
struct Weights {
    of_bytes: Vec<[f32; CHUNK]>,
    /// Before they are raised to their bounds.
    of_floats: Vec<f32>,
}

/// An example's rows that may still move. `None` is its slack.
struct Example {
    rows: Vec<usize>,
    active: Vec<Option<usize>>,
    cost: f32,
    slack: f32,
}

pub struct Solver<'a> {
    problem: Problem<'a>,
    pub alphas: Vec<f32>,
    /// `1 - y w . x` for each row, when it was last looked at.
    pub losses: Vec<f32>,
    weights: Vec<Weights>,
    norms: Vec<f32>,
    examples: Vec<Example>,
    rng: Rng,
    exec: Exec,
}

impl<'a> Solver<'a> {
    /// Starts from `alphas`, which are scaled down where an example's exceed its cost.
    pub fn new(problem: Problem<'a>, mut alphas: Vec<f32>, seed: u64, exec: Exec) -> Self {
        let rows = &problem.rows;
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&i| rows[i].example);
        let mut examples = Vec::new();
        for own in order.chunk_by(|&a, &b| rows[a].example == rows[b].example) {
            let (cost, used) = (rows[own[0]].cost, own.iter().map(|&i| alphas[i]).sum::<f32>());
            for &i in own {
                alphas[i] *= (cost / used).min(1.0);
            }
            examples.push(Example {
                rows: own.to_vec(),
                active: Vec::new(),
                cost,
                slack: (cost - used).max(0.0),
            });
        }
        let zero = Weights {
            of_bytes: vec![[0.0; CHUNK]; rows.first().map_or(0, |row| row.bytes.len())],
            of_floats: vec![0.0; problem.bounds.len()],
        };
        let norm = |row: &Row| problem.product(row, row, exec.isa);
        let norms =
            exec.map(rows.chunks(512).collect(), |rows| rows.iter().map(norm).collect::<Vec<_>>());
        let mut solver = Self {
            weights: vec![zero; problem.components],
            losses: vec![0.0; rows.len()],
            norms: norms.concat(),
            rng: Rng::with_seed(seed),
            problem,
            alphas,
            examples,
            exec,
        };
        for i in 0..solver.alphas.len() {
            solver.add(i, solver.alphas[i]);
        }
        solver
    }

    /// Each component's weights: those of the bytes, and then those of the floats.
    pub fn weights(&self) -> Vec<f32> {
        let all = self.weights.iter();
        all.flat_map(|own| own.of_bytes.as_flattened().iter().copied().chain(self.bounded(own)))
            .collect()
    }

    fn bounded(&self, weights: &Weights) -> impl Iterator<Item = f32> {
        weights.of_floats.iter().zip(self.problem.bounds).map(|(weight, &bound)| weight.max(bound))
    }

    /// Looks at every row, and returns the primal and the dual objective.
    pub fn objectives(&mut self) -> (f64, f64) {
        let rows = self.problem.rows.chunks(512).collect();
        self.losses = self
            .exec
            .map(rows, |rows| rows.iter().map(|row| self.loss(row)).collect::<Vec<_>>())
            .concat();
        let square: f64 = self.weights().iter().map(|&weight| f64::from(weight).powi(2)).sum();
        let worst =
            |example: &Example| example.rows.iter().map(|&i| self.losses[i]).fold(0.0, f32::max);
        let paid: f64 = self.examples.iter().map(|e| f64::from(e.cost * worst(e))).sum();
        let owed: f64 =
            self.alphas.iter().zip(&self.losses).map(|(a, loss)| f64::from(a * loss)).sum();
        (square / 2.0 + paid, square / 2.0 + owed)
    }

    /// Some passes of descent, from the losses that [`Self::objectives`] found. Rows that are far
    /// from moving are left out, by a margin that narrows as the passes converge (shrinking).
    /// `proceed` is asked before each pass.
    pub fn descend(&mut self, mut proceed: impl FnMut() -> bool) {
        let mut all = std::mem::take(&mut self.examples);
        let (mut margin, mut moving) = (0.0_f32, 0);
        for example in &mut all {
            example.active = example.rows.iter().copied().map(Some).chain([None]).collect();
            let violation = self.extremes(example).2;
            (margin, moving) = (margin + violation, moving + usize::from(violation > 0.0));
        }
        margin /= moving.max(1) as f32;
        let mut active: Vec<&mut Example> = all.iter_mut().collect();
        for _ in (0..PASSES).take_while(|_| proceed()) {
            active.retain_mut(|example| self.shrink(example, 2.0 * margin));
            self.rng.shuffle(&mut active);
            let (mut total, mut moved) = (0.0, 0);
            for example in &mut active {
                let violation = self.step(example);
                (total, moved) = (total + violation, moved + usize::from(violation > 0.0));
            }
            margin = total / moved.max(1) as f32;
        }
        self.examples = all;
    }

    fn mass(&self, example: &Example, row: Option<usize>) -> f32 {
        row.map_or(example.slack, |i| self.alphas[i])
    }

    fn last_loss(&self, row: Option<usize>) -> f32 {
        row.map_or(0.0, |i| self.losses[i])
    }

    /// The row of the highest loss, that of the lowest among those with mass, and the difference.
    fn extremes(&self, example: &Example) -> (Option<usize>, Option<usize>, f32) {
        let by_loss = |a: &Option<usize>, b: &Option<usize>| {
            self.last_loss(*a).total_cmp(&self.last_loss(*b))
        };
        let rows = example.active.iter().copied();
        let up = rows.clone().max_by(by_loss).flatten();
        let down = rows.filter(|&row| self.mass(example, row) > 0.0).min_by(by_loss).unwrap_or(up);
        (up, down, self.last_loss(up) - self.last_loss(down))
    }

    /// Whether the example still has two rows to move mass between.
    fn shrink(&self, example: &mut Example, margin: f32) -> bool {
        let least = self.last_loss(self.extremes(example).1) - margin;
        let mut active = std::mem::take(&mut example.active);
        active.retain(|&row| self.mass(example, row) > 0.0 || self.last_loss(row) >= least);
        example.active = active;
        example.active.len() > 1
    }

    fn step(&mut self, example: &mut Example) -> f32 {
        for &i in example.active.iter().flatten() {
            self.losses[i] = self.loss(&self.problem.rows[i]);
        }
        let (up, down, violation) = self.extremes(example);
        if violation > 0.0 {
            let rows = &self.problem.rows;
            let shared = up
                .zip(down)
                .map_or(0.0, |(a, b)| self.problem.product(&rows[a], &rows[b], self.exec.isa));
            let curvature =
                [up, down].iter().flatten().map(|&i| self.norms[i]).sum::<f32>() - 2.0 * shared;
            let amount = (violation / curvature.max(1e-9)).min(self.mass(example, down));
            for (row, change) in [(up, amount), (down, -amount)] {
                if let Some(i) = row {
                    self.alphas[i] += change;
                    self.add(i, change);
                } else {
                    example.slack += change;
                }
            }
        }
        violation
    }

    fn loss(&self, row: &Row) -> f32 {
        let (weights, mut lanes) = (&self.weights[row.component], [0.0_f32; CHUNK]);
        dispatch!(self.exec.isa, _simd => for (bytes, weights) in row.bytes.iter().zip(&weights.of_bytes) {
            for i in 0..CHUNK {
                lanes[i] += f32::from(bytes[i]) * weights[i];
            }
        });
        let floats: f32 =
            self.bounded(weights).zip(row.floats).map(|(weight, value)| weight * value).sum();
        1.0 - row.label * (self.problem.scale * lanes.iter().sum::<f32>() + floats)
    }

    fn add(&mut self, row: usize, alpha: f32) {
        if alpha == 0.0 {
            return;
        }
        let row = &self.problem.rows[row];
        let (weights, step) = (&mut self.weights[row.component], alpha * row.label);
        let byte_step = step * self.problem.scale;
        dispatch!(self.exec.isa, _simd => {
            for (weight, &byte) in weights.of_bytes.as_flattened_mut().iter_mut().zip(row.bytes.as_flattened()) {
                *weight += byte_step * f32::from(byte);
            }
        });
        weights
            .of_floats
            .iter_mut()
            .zip(row.floats)
            .for_each(|(weight, value)| *weight += step * value);
    }
}

impl Problem<'_> {
    /// The dot product of two rows, with their labels.
    fn product(&self, a: &Row, b: &Row, isa: Isa) -> f32 {
        if a.component != b.component {
            return 0.0;
        }
        let mut bytes = 0_i64;
        dispatch!(isa, _simd => for (a, b) in a.bytes.chunks(1024).zip(b.bytes.chunks(1024)) {
            let mut sum = 0;
            for (&a, &b) in a.as_flattened().iter().zip(b.as_flattened()) {
                sum += i32::from(a) * i32::from(b);
            }
            bytes += i64::from(sum);
        });
        let floats: f32 = a.floats.iter().zip(b.floats).map(|(a, b)| a * b).sum();
        a.label * b.label * (bytes as f32 * self.scale * self.scale + floats)
    }
}
