//! What a creature's contacts need beyond a person's: cycles that were keyed by hand on the spot, and flight.

use super::super::footsteps::LOWEST_SHARE;
use super::Trajectories;
use crate::gait::Gait;
use crate::math::{median_vector, percentile};
use crate::plan::Reference;
use crate::rig::{ChainRole, RigDefinition};
use crate::settings::ops::FootPlanting;
use crate::signal::envelope;

/// A wing that goes this far below the feet has no ground under it, for about twice the second time either way.
const WINGBEAT_CM: f32 = 15.0;
const WINGBEAT_SECONDS: f32 = 0.4;
/// A body that steps on the spot stays within this distance of where it starts.
const SPOT_CM: f32 = 40.0;

impl Reference {
    /// The height of a contact point while its foot stands, over a floor at `floor` in the source's units.
    ///
    /// In a mean pose each point hangs at a height of its own, so there only its `heights_cm` can tell.
    pub(crate) fn standing_height_cm(&self, joint: usize, heights_cm: &[f32], floor: f32) -> f32 {
        let units_per_cm = self.definition.as_ref().map_or(1.0, RigDefinition::units_per_cm);
        let low = self.is_averaged.then(|| percentile(heights_cm.iter().copied(), 2.0 * LOWEST_SHARE)).flatten();
        low.map_or(self.pose.at(joint).y / units_per_cm, |low| low - floor / units_per_cm)
    }
}

/// Whether each point is down in each frame, if the whole clip steps on the spot. `floor_cm` is a standing sole's rise.
///
/// An animator seldom moves four paws at one steady speed. So a paw is down whenever it is low and goes the way of the
/// ground, however fast.
pub(super) fn cycle_contacts(
    source: &RigDefinition,
    paths: &Trajectories,
    gait: &Gait,
    floor_cm: f32,
    op: &FootPlanting,
) -> Option<Vec<Vec<bool>>> {
    let (root, spot) = (&paths.source(source.root).positions, SPOT_CM * source.units_per_cm());
    let strays = paths.own.clone().any(|frame| (root.at(frame) - root.at(paths.own.start)).with_y(0.0).length() > spot);
    let low =
        |rises: &[f32]| percentile(rises.iter().copied(), LOWEST_SHARE).unwrap_or(0.0).max(floor_cm) + op.height_cm;
    let lows: Vec<f32> = gait.feet.iter().map(|foot| low(paths.within(&foot.rises))).collect();
    let low_velocities = gait.feet.iter().zip(&lows).flat_map(|(foot, &low)| {
        paths.own.clone().filter(move |&frame| foot.rises[frame] < low).map(move |frame| foot.points[1].velocity(frame))
    });
    let ground = median_vector(low_velocities).filter(|ground| !strays && ground.length() > op.speed_cm_per_second)?;
    if !gait.is_on_the_spot([paths.own.start, paths.own.end - 1], ground) {
        return None;
    }
    let points = gait.feet.iter().zip(lows).flat_map(|(foot, low)| {
        foot.points.iter().map(move |point| {
            let is_down = |frame: usize| point.rise(frame) < low && point.velocity(frame).dot(ground) > 0.0;
            (0..gait.len()).map(is_down).collect()
        })
    });
    Some(points.collect())
}

/// Whether the body flies in each frame, as its wings show by beating well below its feet. Empty if it has none.
pub(super) fn flight(source: &RigDefinition, paths: &Trajectories, gait: &Gait) -> Vec<bool> {
    let wings: Vec<usize> = source.joints_of(&[ChainRole::Wing]).collect();
    let is_under = |frame: usize| {
        let feet = gait.feet.iter().map(|foot| foot.points[1].heights[frame]).fold(f32::MAX, f32::min);
        wings.iter().any(|&wing| paths.source(wing).positions.y[frame] / source.units_per_cm() < feet - WINGBEAT_CM)
    };
    let beats: Vec<f32> =
        (0..paths.len()).filter(|_| !wings.is_empty()).map(|frame| f32::from(is_under(frame))).collect();
    envelope(&beats, paths.frames(WINGBEAT_SECONDS)).into_iter().map(|beat| beat > 0.5).collect()
}
