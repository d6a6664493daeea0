//! Estimates the ground's height under each foot over time: steps, ramps, and a capture floor that drifts.

use std::ops::Range;

use crate::gait::{Foot, Gait};
use crate::math::percentile;
use crate::signal::{ramp, spans};

/// A foot that rests for less than this long has not found the ground.
const FOOTHOLD_SECONDS: f32 = 0.08;
/// Heights within this of each other are one level: the roll of a foot over a rough capture differs by as much.
const SAME_LEVEL_CM: f32 = 3.0;
/// A foot that steps onto a raised level comes down to it, or lifts from it, by this much within `APPROACH_SECONDS`.
const CLEARANCE_CM: f32 = 1.5;
const APPROACH_SECONDS: f32 = 0.3;
/// The ground is flat if its footholds differ by less than this.
const UNEVEN_CM: f32 = 8.0;
/// A level within the first distance of the floor snaps to it, and one beyond the second keeps its height.
const FLOOR_CM: [f32; 2] = [3.0, 7.0];

/// A place where a foot bears the body, with the ground's height in the first and the last frame of that.
#[derive(Clone)]
struct Foothold {
    frames: Range<usize>,
    heights: [f32; 2],
    /// The frames for which it rests there, which may start while a lower foot still bears the body.
    rests: Range<usize>,
}

impl Foothold {
    /// `None` if the foot bears no weight for `least` of the frames in which it rests.
    fn new(foot: &Foot, rests: Range<usize>, least: usize) -> Option<Self> {
        let mut bearing = rests.clone().filter(|&frame| foot.can_bear[frame]);
        let frames = bearing.clone().next()?..bearing.clone().next_back()? + 1;
        bearing.nth(least - 1)?;
        let median = |rises: &[f32]| percentile(rises.iter().copied(), 0.5).unwrap_or_default();
        let rises = &foot.rises[frames.clone()];
        let (early, late) = rises.split_at(rises.len() / 2);
        let (middle, half_change) = (median(rises), median(late) - median(early));
        let half_change = if 2.0 * half_change.abs() > SAME_LEVEL_CM { half_change } else { 0.0 };
        Some(Self { frames, heights: [middle - half_change, middle + half_change], rests })
    }

    fn level(&self) -> f32 {
        self.heights[0].midpoint(self.heights[1])
    }

    /// Whether the foot came down onto this foothold or lifted off it.
    fn is_cleared(&self, foot: &Foot, approach: usize) -> bool {
        let Range { start, end } = self.rests;
        let clears = |rises: &[f32], from: usize| rises.iter().any(|&rise| rise > foot.rises[from] + CLEARANCE_CM);
        clears(&foot.rises[start.saturating_sub(approach)..start], start)
            || clears(&foot.rises[end..foot.rises.len().min(end + approach)], end - 1)
    }

    /// Whether this is a step up from one of another foot's footholds. `others` are in time order.
    fn is_step_from(&self, others: &[Self]) -> bool {
        let first = others.partition_point(|other| other.rests.end < self.rests.start);
        let mut at_once = others[first..].iter().take_while(|other| other.rests.start <= self.rests.end);
        at_once.any(|other| self.level() > other.level() + SAME_LEVEL_CM)
    }
}

/// Ground heights in the source's centimetres, measured as the rise of a sole that stands there.
pub(crate) struct Terrain {
    /// The ground's height, indexed by foot and then by frame.
    pub(crate) heights: Vec<Vec<f32>>,
    /// Whether any foot rests in each frame.
    pub(crate) has_foothold: Vec<bool>,
    /// The heights of the footholds in the clip's own frames, without a loop's padding.
    levels: Vec<f32>,
}

impl Terrain {
    /// `None` if no foot ever rests. `is_still` says whether each foot keeps its place on the ground in each frame.
    pub(crate) fn new(gait: &Gait, own: Range<usize>, is_still: &[Vec<bool>]) -> Option<Self> {
        let count = gait.len();
        let footholds_of = |(foot, is_still): (&Foot, &Vec<bool>)| -> Vec<Foothold> {
            let rests: Vec<bool> =
                foot.is_climbing.iter().zip(is_still).map(|(climbs, is_still)| !climbs & is_still).collect();
            let least = gait.frames(FOOTHOLD_SECONDS).max(2);
            // A body that rises without a step is lifted off the ground.
            (spans(&rests).into_iter().filter_map(|span| Foothold::new(foot, span, least)))
                .filter(|hold| gait.takes_steps || hold.heights[0] == hold.heights[1])
                .collect()
        };
        let found: Vec<Vec<Foothold>> = gait.feet.iter().zip(is_still).map(footholds_of).collect();
        let is_own = |hold: &&Foothold| hold.frames.start < own.end && own.start < hold.frames.end;
        let lowest = found.iter().flatten().filter(is_own).map(Foothold::level).reduce(f32::min)?;
        // A foot that hangs at the top of a leap came from below, and goes back down with the other.
        let is_ground = |hold: &&Foothold, foot: &Foot| {
            hold.level() < lowest + SAME_LEVEL_CM
                || hold.is_cleared(foot, gait.frames(APPROACH_SECONDS))
                || found.iter().any(|others| hold.is_step_from(others))
        };
        let footholds: Vec<Vec<Foothold>> = (found.iter().zip(&gait.feet))
            .map(|(holds, foot)| holds.iter().filter(|hold| is_ground(hold, foot)).cloned().collect())
            .collect();

        let mut has_foothold = vec![false; count];
        footholds.iter().flatten().for_each(|hold| has_foothold[hold.frames.clone()].fill(true));
        let some = footholds.iter().find(|holds| !holds.is_empty())?;
        let heights = footholds
            .iter()
            .zip(&gait.feet)
            .map(|(holds, foot)| under(foot, if holds.is_empty() { some } else { holds }));
        let levels = footholds.iter().flatten().filter(is_own).map(Foothold::level).collect();
        Some(Self { heights: heights.collect(), has_foothold, levels })
    }

    /// How far the highest foothold is above the lowest, unless the ground is flat.
    pub(crate) fn relief_cm(&self) -> Option<f32> {
        let [lowest, highest] = [f32::min, f32::max].map(|pick| self.levels.iter().copied().reduce(pick));
        Some(highest? - lowest?).filter(|&relief| relief > UNEVEN_CM)
    }

    /// The heights relative to a floor at `floor_cm`. Those that are near the floor snap to it.
    pub(crate) fn over_floor(&self, floor_cm: f32) -> Vec<Vec<f32>> {
        let over = |height: &f32| (height - floor_cm) * ramp(FLOOR_CM[0], FLOOR_CM[1], (height - floor_cm).abs());
        self.heights.iter().map(|heights| heights.iter().map(over).collect()).collect()
    }
}

/// The ground's height under a foot in every frame. Between levels it follows the foot, so it never blocks it.
fn under(foot: &Foot, footholds: &[Foothold]) -> Vec<f32> {
    let mut heights = foot.rises.clone();
    let (mut frame, mut left) = (0, f32::MIN);
    for Foothold { frames, heights: [first, last], .. } in footholds {
        heights[frame..frames.start]
            .iter_mut()
            .for_each(|height| *height = height.max(left.min(*first)).min(left.max(*first)));
        for (height, step) in heights[frames.clone()].iter_mut().zip(0_u32..) {
            *height = first + (last - first) * step as f32 / (frames.len() - 1) as f32;
        }
        (frame, left) = (frames.end, *last);
    }
    heights[frame..].iter_mut().for_each(|height| *height = height.min(left));
    heights
}
