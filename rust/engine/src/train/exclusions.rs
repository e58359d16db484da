//! The rule for what may be a negative, for every kind of model.

use crate::geometry::Rect;

/// Where negatives may not come from.
pub struct Exclusions {
    /// A negative's intersection over union with each of these is at most `max_overlap`.
    pub faces: Vec<Rect>,
    /// So it is with these, and at most half of it lies inside any one.
    pub ignored: Vec<Rect>,
    pub max_overlap: f32,
}

impl Exclusions {
    pub fn allow(&self, rect: &Rect) -> bool {
        self.faces.iter().chain(&self.ignored).all(|other| rect.iou(other) <= self.max_overlap)
            && self.ignored.iter().all(|other| rect.intersection(other) <= 0.5 * rect.area())
    }
}
