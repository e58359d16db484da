//! Moves boxes and faces, and tells which are the same.

use crate::detector::Face;
use crate::geometry::Rect;
use crate::image::Image;

pub type Shift = [f32; 2];

/// Two boxes are one face if they share this much of the smaller.
pub const ONE_FACE: f32 = 0.6;

pub fn whole(image: &Image) -> Rect {
    [0.0, 0.0, image.width() as f32, image.height() as f32].into()
}

/// What of a box is in the frame, if anything.
pub fn inside(rect: &Rect, image: &Image) -> Option<Rect> {
    Some(rect.clipped(image.width(), image.height()))
        .filter(|own| own.width().min(own.height()) > 1.0)
}

pub fn moved(rect: &Rect, [x, y]: Shift) -> Rect {
    [rect.x0 + x, rect.y0 + y, rect.x1 + x, rect.y1 + y].into()
}

pub fn moved_face(mut face: Face, shift: Shift) -> Face {
    for rect in face.parts.iter_mut().chain([&mut face.rect]) {
        *rect = moved(rect, shift);
    }
    for point in &mut face.landmarks {
        *point = [point[0] + shift[0], point[1] + shift[1]];
    }
    face
}

/// Of their centres.
pub fn shift_between(start: &Rect, end: &Rect) -> Shift {
    [end.center().0 - start.center().0, end.center().1 - start.center().1]
}

/// For each place, the index of the box that it takes: the closest pairs first, down to an overlap
/// of `least`.
pub fn pairs(places: &[Rect], boxes: &[Rect], least: f32) -> Vec<Option<usize>> {
    let mut near = Vec::new();
    for (i, place) in places.iter().enumerate() {
        let overlaps = boxes.iter().enumerate().map(|(j, own)| (place.iou(own), i, j));
        near.extend(overlaps.filter(|own| own.0 > least));
    }
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut chosen, mut taken) = (vec![None; places.len()], vec![false; boxes.len()]);
    for (_, i, j) in near {
        if chosen[i].is_none() && !taken[j] {
            (chosen[i], taken[j]) = (Some(j), true);
        }
    }
    chosen
}
