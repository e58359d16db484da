//! Detection for a caller that knows some places to be of no interest.

use super::{Detector, Face, Kind, Options};
use crate::error::Result;
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::image::{Image, MAX_SIDE};

impl Detector {
    /// As `detect`, but a funnel's nets look only at the proposals that are `wanted`.
    pub fn detect_where(
        &self,
        image: &Image,
        options: &Options,
        wanted: &dyn Fn(&Rect) -> bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let usual =
            [image.width(), image.height()].iter().all(|side| (4..=MAX_SIDE).contains(side));
        let (Kind::Funnel(funnel), true) = (&self.kind, usual) else {
            return self.detect(image, options, exec);
        };
        let mut faces =
            funnel.search_where(image, options.sizes, options.frontal_only, wanted, exec)?;
        faces.retain(|face| self.calibration.confidence(face.score) >= options.threshold);
        self.finish(image, &mut faces, options, exec)?;
        faces.retain(|face| face.rect.area() > 0.0);
        Ok(faces)
    }
}
