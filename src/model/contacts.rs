//! When a body's feet are on the ground.

use std::ops::Range;
use std::sync::Arc;

/// In each frame, a flag for the heel and then the toe of each foot. A biped's left foot comes first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Contacts {
    /// The number of flags in each frame; at least two.
    pub(crate) point_count: usize,
    pub(crate) flags: Arc<[bool]>,
}

impl Contacts {
    /// `is_down` takes a frame and a point.
    pub(crate) fn from_fn(frames: Range<usize>, point_count: usize, is_down: impl Fn(usize, usize) -> bool) -> Self {
        let points = frames.flat_map(|frame| (0..point_count).map(move |point| (frame, point)));
        Self { point_count, flags: points.map(|(frame, point)| is_down(frame, point)).collect() }
    }

    pub(crate) fn frame_count(&self) -> usize {
        self.flags.len() / self.point_count
    }

    pub(crate) fn is_down(&self, frame: usize, point: usize) -> bool {
        self.flags[frame * self.point_count + point]
    }
}
