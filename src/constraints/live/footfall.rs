//! What one of the source's feet does, told from the past alone.

use glam::Vec3;

use super::Instant;
use super::follower::Follower;
use crate::analysis::{Height, MOST_CORRECTION_CM, SourceAnalysis, Trajectories};
use crate::math::percentile;
use crate::rig::{Effector, RigDefinition};
use crate::settings::ops::FootPlanting;
use crate::signal::ramp;

/// A planted foot is let go at this many times the speed below which it is planted.
const LEAVING: f32 = 1.5;
/// A foot that moves this fast is in mid-stride, where nothing holds it.
const STRIDING_CM_PER_SECOND: f32 = 120.0;
/// The toe is the pivot unless the heel is stiller by this, so that noise does not swap them.
const TOE_FAVOUR_CM_PER_SECOND: f32 = 2.0;
const HOLD_LAG_SECONDS: f32 = 0.06;

#[derive(Clone, Debug)]
pub(super) struct SourceFoot {
    /// The heel's joint and the toe's, and their heights while the foot stands on the floor.
    joints: [usize; 2],
    standing: [f32; 2],
    units_per_cm: f32,
    past: Past,
}

#[derive(Clone, Copy, Debug, Default)]
struct Past {
    points: Option<[Vec3; 2]>,
    is_planted: bool,
    hold: Follower<f32>,
}

/// One frame of a foot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footfall {
    /// The point that it turns about: 0 for the heel, 1 for the toe.
    pub(super) pivot: usize,
    /// How far that should have moved since the last frame, in the source's units: not at all if planted on the floor.
    pub(super) travel: Vec3,
    /// From 0 while it is planted to 1 in mid-stride.
    pub(super) stride: f32,
    /// Whether it is planted, eased.
    pub(super) hold: f32,
    /// The sole's height over the floor, which is zero where it is planted near that or sinks a little into it.
    pub(super) rise_cm: f32,
}

impl SourceFoot {
    /// `paths` are of the clip that the plan was fitted to.
    pub(super) fn all(
        rig: &RigDefinition,
        analysis: &SourceAnalysis,
        paths: &Trajectories,
        height: &Height,
    ) -> Vec<Self> {
        let units_per_cm = rig.units_per_cm();
        let standing_cm = |joint: usize| {
            let path = paths.source(joint).positions.in_units_of(units_per_cm);
            analysis.reference.standing_height_cm(joint, &path.y, height.source_floor)
        };
        let standing: Vec<[f32; 2]> = rig.feet.iter().map(|foot| foot.contact_points().map(standing_cm)).collect();
        // The height's floor suits the target's soles, which may be a little off the source's own.
        let floor_cm = height.source_floor / units_per_cm;
        let rises = analysis.steps.grounded().into_iter().map(|step| {
            let [heel, toe] = standing[step.foot];
            (step.heights[0] - heel).min(step.heights[1] - toe)
        });
        let own = percentile(rises, 0.5).filter(|own| (own - floor_cm).abs() < MOST_CORRECTION_CM);
        let foot = |(foot, standing): (&Effector, [f32; 2])| Self {
            joints: foot.contact_points(),
            standing: standing.map(|cm| (cm + own.unwrap_or(floor_cm)) * units_per_cm),
            units_per_cm,
            past: Past::default(),
        };
        rig.feet.iter().zip(standing).map(foot).collect()
    }

    pub(super) fn reset(&mut self) {
        self.past = Past::default();
    }

    pub(super) fn advance(&mut self, now: &Instant, op: &FootPlanting) -> Footfall {
        let ((before, age), points) = (now.source_just_before, self.joints.map(|joint| (now.source)(joint).point()));
        let rises_cm = [0, 1].map(|point| (points[point].y - self.standing[point]) / self.units_per_cm);
        let speeds = [0, 1].map(|point| points[point].distance(before(self.joints[point]).point()) / age);
        let (speeds, rise_cm) = (speeds.map(|speed| speed / self.units_per_cm), rises_cm[0].min(rises_cm[1]));
        let [heel_is_low, toe_is_low] = rises_cm.map(|own| own <= rise_cm + op.height_cm);
        let pivot = usize::from(toe_is_low && (!heel_is_low || speeds[1] < speeds[0] + TOE_FAVOUR_CM_PER_SECOND));

        let (past, leaving) = (&mut self.past, LEAVING * op.speed_cm_per_second);
        past.is_planted = match now.is_first {
            true => rise_cm.abs() < op.height_cm,
            false => speeds[pivot] < if past.is_planted { leaving } else { op.speed_cm_per_second },
        };
        let hold = past.hold.follow_share(f32::from(past.is_planted), HOLD_LAG_SECONDS, now.seconds);
        // A still foot off the floor may be on a step, or only moving slowly, so it does as the source's does.
        let is_off_floor = ramp(op.height_cm, 2.0 * op.height_cm + 0.1, rise_cm.abs());
        let travel = points[pivot] - past.points.replace(points).unwrap_or(points)[pivot];
        let is_below_floor = ramp(MOST_CORRECTION_CM / 2.0, MOST_CORRECTION_CM * 1.5, -rise_cm);
        Footfall {
            pivot,
            travel: if past.is_planted { travel * is_off_floor } else { travel },
            stride: ramp(leaving, STRIDING_CM_PER_SECOND.max(2.0 * leaving), speeds[pivot]),
            hold,
            rise_cm: rise_cm * if rise_cm < 0.0 { is_below_floor } else { 1.0 - hold * (1.0 - is_off_floor) },
        }
    }
}
