//! Boxes in continuous pixel coordinates: pixel `i` covers `i..i + 1`.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x0: f32,
    pub y0: f32,
    pub x1: f32,
    pub y1: f32,
}

impl Rect {
    pub const EVERYWHERE: Self = Self { x0: 0.0, y0: 0.0, x1: f32::INFINITY, y1: f32::INFINITY };

    pub fn centered(x: f32, y: f32, width: f32, height: f32) -> Self {
        let (w, h) = (width / 2.0, height / 2.0);
        Self { x0: x - w, y0: y - h, x1: x + w, y1: y + h }
    }

    pub fn width(&self) -> f32 {
        self.x1 - self.x0
    }

    pub fn height(&self) -> f32 {
        self.y1 - self.y0
    }

    pub fn longer_side(&self) -> f32 {
        self.width().max(self.height())
    }

    pub fn area(&self) -> f32 {
        self.width() * self.height()
    }

    pub fn center(&self) -> (f32, f32) {
        (f32::midpoint(self.x0, self.x1), f32::midpoint(self.y0, self.y1))
    }

    pub fn intersection(&self, other: &Self) -> f32 {
        let w = self.x1.min(other.x1) - self.x0.max(other.x0);
        let h = self.y1.min(other.y1) - self.y0.max(other.y0);
        w.max(0.0) * h.max(0.0)
    }

    /// The smallest box around both.
    pub fn joined(&self, other: &Self) -> Self {
        Self {
            x0: self.x0.min(other.x0),
            y0: self.y0.min(other.y0),
            x1: self.x1.max(other.x1),
            y1: self.y1.max(other.y1),
        }
    }

    /// Intersection over union, the Jaccard index.
    pub fn iou(&self, other: &Self) -> f32 {
        let shared = self.intersection(other);
        shared / (self.area() + other.area() - shared)
    }

    /// Intersection over the smaller box, as Greedy* suppression measures overlap.
    pub fn iom(&self, other: &Self) -> f32 {
        self.intersection(other) / self.area().min(other.area())
    }

    /// Points that are given from the centre, in units of the width and the height.
    pub fn place(&self, shape: &[[f32; 2]]) -> Vec<[f32; 2]> {
        let (x, y) = self.center();
        shape.iter().map(|[dx, dy]| [x + dx * self.width(), y + dy * self.height()]).collect()
    }

    pub fn clipped(&self, width: usize, height: usize) -> Self {
        let (w, h) = (width as f32, height as f32);
        Self {
            x0: self.x0.clamp(0.0, w),
            y0: self.y0.clamp(0.0, h),
            x1: self.x1.clamp(0.0, w),
            y1: self.y1.clamp(0.0, h),
        }
    }
}

impl From<[f32; 4]> for Rect {
    fn from([x0, y0, x1, y1]: [f32; 4]) -> Self {
        Self { x0, y0, x1, y1 }
    }
}

impl From<Rect> for [f32; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x0, rect.y0, rect.x1, rect.y1]
    }
}

/// A constant shift and scale of a box, in units of its own width and height.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adjustment {
    pub dx: f32,
    pub dy: f32,
    pub width: f32,
    pub height: f32,
}

impl Adjustment {
    pub fn apply(&self, rect: &Rect) -> Rect {
        let ((x, y), w, h) = (rect.center(), rect.width(), rect.height());
        Rect::centered(x + self.dx * w, y + self.dy * h, self.width * w, self.height * h)
    }

    pub fn mirrored(&self) -> Self {
        Self { dx: -self.dx, ..*self }
    }

    pub fn is_sane(&self) -> bool {
        let shifts = [self.dx, self.dy].iter().all(|shift| shift.abs() <= 2.0);
        shifts && [self.width, self.height].iter().all(|scale| (0.1..=4.0).contains(scale))
    }
}

/// From a box in the style of the training data to each other annotation style.
#[derive(Clone, Debug, Deserialize)]
pub struct Styles(pub BTreeMap<String, Adjustment>);

impl Styles {
    pub fn mirrored(&self) -> Self {
        Self(self.0.iter().map(|(name, style)| (name.clone(), style.mirrored())).collect())
    }
}

/// Takes `(x, y)` to `origin + x * across + y * down`.
#[derive(Clone, Copy, Debug)]
pub struct Affine {
    pub origin: [f32; 2],
    pub across: [f32; 2],
    pub down: [f32; 2],
}

impl Affine {
    /// Widens by `stretch`, which mirrors if negative; then scales, and turns clockwise.
    pub fn turned(origin: [f32; 2], scale: f32, angle: f32, stretch: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self {
            origin,
            across: [cos, sin].map(|v| v * scale * stretch),
            down: [-sin, cos].map(|v| v * scale),
        }
    }

    pub fn apply(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|i| self.origin[i] + x * self.across[i] + y * self.down[i])
    }

    /// How far one step down goes.
    pub fn step(&self) -> f32 {
        (self.down[0] * self.down[0] + self.down[1] * self.down[1]).sqrt()
    }

    /// The map for the pixels of a square that is `extent` wide and centred on the origin.
    pub fn square(&self, extent: f32, pixels: usize) -> Self {
        let [across, down] =
            [self.across, self.down].map(|axis| axis.map(|v| v * extent / pixels as f32));
        Self { origin: self.apply([-extent / 2.0; 2]), across, down }
    }
}
