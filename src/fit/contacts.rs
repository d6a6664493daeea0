//! When each heel and toe of the source is on the ground.

use glam::Vec3;

use super::Study;
use super::course::Course;
use super::floor::sole_rise;
use super::signal::{smoothed, spans};
use super::stride::{LOWEST_SHARE, SPEED_SECONDS};
use crate::math::percentile;
use crate::model::FootContacts;
use crate::plan::{FootPlanting, Recipe};
use crate::program::Frames;
use crate::rig::Body;

/// A contact lasts until its point is this many times over the speed or the height at which one starts.
const HYSTERESIS: f32 = 1.5;
/// Feet that pass backwards this fast under a body that stays where it is are on a treadmill.
const TREADMILL_CM_PER_SECOND: f32 = 25.0;
/// Where the source states its floor, a foot this far above it is planted only if it stays still for long.
const AIRBORNE_CM: f32 = 6.0;

pub(super) struct Feet {
    /// One entry for each frame of the course.
    pub(super) contacts: Vec<FootContacts>,
    /// Whether a foot is clearly planted in each frame, and not just landing or leaving.
    pub(super) is_firm: [Vec<bool>; 2],
    /// Whether the toe, and not the heel, is what a planted foot turns about in each frame.
    pub(super) pivots_on_toe: [Vec<bool>; 2],
    /// Whether the clip steps on the spot, with the ground passing under it.
    pub(super) is_treadmill: bool,
}

impl Feet {
    pub(super) fn new(
        course: &Course,
        (source, target): (&Body, &Body),
        study: &Study,
        recipe: &Recipe,
        frames: &Frames,
    ) -> Self {
        let op = recipe.retargeter.as_ref().and_then(|stack| stack.foot_planting()).unwrap_or_default();
        let (reference, count) = (&study.reference.pose, course.len());
        let centimetre = source.centimetre(reference);
        let gap = course.frames(SPEED_SECONDS as f32).max(1).min(count - 1);
        let path = |joint: usize| {
            Path::new(course.source(joint).iter().map(|model| model.point() / centimetre).collect(), gap, course.rate)
        };
        let fronts = [0, 1].map(|side| source.toes[side].or(source.foot_tips[side]).unwrap_or(source.feet()[side]));
        let paths = [source.feet()[0], fronts[0], source.feet()[1], fronts[1]].map(path);

        let belt = belt_velocity(&paths, &path(source.pelvis), &op);
        let mut planted = paths.each_ref().map(|path| path.contacts(belt.unwrap_or(Vec3::ZERO), &op));
        if let Some(stated) = &study.contacts {
            let key =
                |frame: usize| (frames.key_position(course.own_frame(frame)).round() as usize).min(stated.len() - 1);
            planted = [0, 1, 2, 3].map(|point| (0..count).map(|frame| stated[key(frame)][point]).collect());
            // A flag says that the point does not move on to the next frame, so it stands in that one too.
            planted.iter_mut().for_each(|flags| (1..count).rev().for_each(|frame| flags[frame] |= flags[frame - 1]));
        } else if study.states_floor && study.is_authored {
            for (point, flags) in planted.iter_mut().enumerate() {
                let side = point / 2;
                let rise = |frame: usize| {
                    sole_rise(
                        source,
                        reference,
                        side,
                        [0, 1].map(|end| paths[2 * side + end].points[frame].y * centimetre),
                    )
                };
                // The slow top of a leap is no contact, and nor is a fall that loops in mid-air.
                for span in spans(flags)
                    .into_iter()
                    .filter(|span| span.clone().all(|frame| rise(frame) > AIRBORNE_CM * centimetre))
                {
                    flags[span].fill(false);
                }
            }
        }

        let pivots_on_toe = [0, 1].map(|side| {
            let speeds = |end: usize| paths[2 * side + end].velocities.iter().map(|velocity| velocity.length());
            let toe_is_stiller = smoothed(
                &speeds(0).zip(speeds(1)).map(|(heel, toe)| heel - toe).collect::<Vec<f32>>(),
                course.frames(0.05),
            );
            let both_have_toes = source.toes[side].is_some() && target.toes[side].is_some();
            let on_toe = |frame: usize| {
                planted[2 * side + 1][frame]
                    && (!planted[2 * side][frame] || both_have_toes && toe_is_stiller[frame] > 0.0)
            };
            (0..count).map(on_toe).collect()
        });
        let contacts = (0..count).map(|frame| planted.each_ref().map(|flags| flags[frame])).collect();
        let is_firm = [0, 1].map(|side| {
            let is_firm = |frame: usize| {
                (2 * side..2 * side + 2)
                    .any(|point| paths[point].is_within(frame, belt.unwrap_or(Vec3::ZERO), &op, 1.0))
            };
            (0..count).map(is_firm).collect()
        });
        Self { contacts, is_firm, pivots_on_toe, is_treadmill: belt.is_some() && study.contacts.is_none() }
    }

    /// Whether a foot is on the ground in each frame.
    pub(super) fn planted(&self, side: usize) -> Vec<bool> {
        self.contacts.iter().map(|contacts| contacts[2 * side] || contacts[2 * side + 1]).collect()
    }
}

/// One point of the source, in centimetres.
struct Path {
    points: Vec<Vec3>,
    /// Over the ground, per second, from each frame to the one `gap` later.
    velocities: Vec<Vec3>,
    gap: usize,
    lowest: f32,
}

impl Path {
    fn new(points: Vec<Vec3>, gap: usize, rate: f32) -> Self {
        let velocity = |frame: usize| {
            let from = frame.min(points.len() - 1 - gap);
            (points[from + gap] - points[from]).with_y(0.0) * (rate / gap.max(1) as f32)
        };
        let lowest =
            percentile(&mut points.iter().map(|point| point.y).collect::<Vec<f32>>(), LOWEST_SHARE).unwrap_or(0.0);
        Self { velocities: (0..points.len()).map(velocity).collect(), points, gap, lowest }
    }

    /// Whether the point's speed and height are under `times` those at which a contact starts.
    fn is_within(&self, frame: usize, ground_velocity: Vec3, op: &FootPlanting, times: f32) -> bool {
        // An animator's treadmill does not run evenly.
        let most_speed = op.speed_cm_per_second + 0.4 * ground_velocity.length();
        self.velocities[frame].distance(ground_velocity) < most_speed * times
            && self.points[frame].y < self.lowest + op.height_cm * times
    }

    /// A contact is a run of nearly planted frames with at least one that is clearly so.
    fn contacts(&self, ground_velocity: Vec3, op: &FootPlanting) -> Vec<bool> {
        let within = |frame: usize, times: f32| self.is_within(frame, ground_velocity, op, times);
        let nearly: Vec<bool> = (0..self.points.len()).map(|frame| within(frame, HYSTERESIS)).collect();
        let mut flags = vec![false; nearly.len()];
        for span in spans(&nearly) {
            if let Some(last_clear) = span.clone().rfind(|&frame| within(frame, 1.0)) {
                flags[span.start..span.end.max(last_clear + self.gap + 1).min(nearly.len())].fill(true);
            }
        }
        flags
    }
}

/// The velocity of the ground under a clip that steps on the spot.
fn belt_velocity(feet: &[Path; 4], pelvis: &Path, op: &FootPlanting) -> Option<Vec3> {
    let is_low = |path: &Path, frame: usize| path.points[frame].y < path.lowest + op.height_cm / 2.0;
    let low: Vec<Vec3> = feet
        .iter()
        .flat_map(|path| {
            (0..path.points.len()).filter(move |&frame| is_low(path, frame)).map(|frame| path.velocities[frame])
        })
        .collect();
    let median = |axis: usize| percentile(&mut low.iter().map(|velocity| velocity[axis]).collect::<Vec<f32>>(), 0.5);
    let belt = Vec3::new(median(0)?, 0.0, median(2)?);
    let travel = pelvis.velocities.iter().sum::<Vec3>() / pelvis.velocities.len() as f32;
    (belt.length() > TREADMILL_CM_PER_SECOND && travel.length() < 0.25 * belt.length()).then_some(belt)
}
