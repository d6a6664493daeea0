//! Contact detection: in which frames each heel and toe of the source is on the ground.

mod creature;

use std::ops::Range;

use glam::Vec3;

use super::footsteps::LOWEST_SHARE;
use super::slip::Slip;
use super::terrain::Terrain;
use super::trajectories::Trajectories;
use super::{Height, SourceAnalysis};
use crate::gait::{Gait, Point};
use crate::math::percentile;
use crate::model::Contacts;
use crate::plan::LegPairs;
use crate::program::Frames;
use crate::rig::RigDefinition;
use crate::settings::ops::FootPlanting;
use crate::signal::{smoothed, spans};
use crate::vec3s::Vec3s;

/// A contact ends only when its point exceeds the starting speed or height threshold by this factor.
const HYSTERESIS: f32 = 1.5;
/// Treadmills and slides run unevenly, so a planted foot may differ from the ground's speed by this fraction.
const UNEVEN_SHARE: f32 = 0.4;
/// Where the source states its floor, a foot that stays this far above it is not planted.
const AIRBORNE_CM: f32 = 6.0;

pub(crate) struct Feet {
    /// For the heel and then the toe of each foot, whether it is down in each frame of the trajectories.
    pub(crate) is_down: Vec<Vec<bool>>,
    /// Whether a foot is clearly planted in each frame, and not just landing or leaving.
    pub(crate) is_firm: Vec<Vec<bool>>,
    /// For each foot and frame, whether the planted foot pivots on its toe rather than its heel.
    pub(crate) pivots_on_toe: Vec<Vec<bool>>,
    /// For each foot and frame, how far the source's sole is above the height at which it stands.
    pub(crate) rises_cm: Vec<Vec<f32>>,
    /// Whether the clip steps on the spot in each frame, with the ground passing under it.
    pub(crate) on_treadmill: Vec<bool>,
    /// `None` if the ground is flat.
    pub(crate) terrain: Option<Terrain>,
    /// If the source's own feet slide: the speed in cm per second, and the duration in seconds.
    pub(crate) slide: Option<[f32; 2]>,
    /// Whether the clip takes steps or glides, and yet no foot is ever planted.
    pub(crate) are_lost: bool,
}

impl Feet {
    /// Lists are in the order of the target's feet. One that follows none of the source's is never down.
    pub(crate) fn new(
        paths: &Trajectories,
        (source, target): (&RigDefinition, &RigDefinition),
        legs: &LegPairs,
        analysis: &SourceAnalysis,
        op: &FootPlanting,
        frames: &Frames,
        height: &Height,
    ) -> Self {
        let (reference, count) = (&analysis.reference.pose, paths.len());
        let units_per_cm = source.units_per_cm();
        let (feet, points) = (0..source.feet.len(), 0..2 * source.feet.len());
        let path = |joint: usize| paths.source(joint).positions.in_units_of(units_per_cm);
        let point = |joint: usize| {
            let path = path(joint);
            let standing = analysis.reference.standing_height_cm(joint, &path.y, height.source_floor);
            (path, standing)
        };
        let gait =
            Gait::new(path(source.root), source.feet.iter().map(|foot| foot.contact_points().map(point)), paths.rate);

        let mut slip = Slip::new(&gait, op.speed_cm_per_second);
        // A point's excess is the greater of its speed and its height, each divided by its threshold for a contact.
        let mut excesses = speed_excesses(&gait, &slip, op);
        let either_passes = |[heel, toe]: &[Vec<f32>; 2]| {
            heel.iter().zip(toe).map(|(&heel, &toe)| (heel < 1.0) | (toe < 1.0)).collect()
        };
        let terrain =
            Terrain::new(&gait, paths.own.clone(), &Vec::from_iter(excesses.as_chunks().0.iter().map(either_passes)));
        for (point, excesses) in excesses.iter_mut().enumerate() {
            let heights = heights_cm(&gait, point, terrain.as_ref(), paths);
            excesses.iter_mut().zip(heights).for_each(|(excess, height)| *excess = excess.max(height / op.height_cm));
        }
        let mut terrain = terrain.filter(|terrain| terrain.relief_cm().is_some());

        let mut planted: Vec<Vec<bool>> = excesses.iter().map(|excesses| contacts(excesses, gait.gap)).collect();
        let is_creature = analysis.reference.humanoid.is_err();
        let cycle = is_creature
            .then(|| creature::cycle_contacts(source, paths, &gait, height.source_floor / units_per_cm, op))
            .flatten();
        if let Some(cycle) = cycle {
            (planted, terrain, slip.on_treadmill) = (cycle, None, vec![true; count]);
        }
        for (frame, _) in creature::flight(source, paths, &gait).into_iter().enumerate().filter(|(_, flies)| *flies) {
            planted.iter_mut().for_each(|flags| flags[frame] = false);
        }
        if let Some(stated) = &analysis.contacts {
            let key = |frame: usize| {
                (frames.key_position(paths.own_frame(frame)).round() as usize).min(stated.frame_count() - 1)
            };
            planted = points.map(|point| (0..count).map(|frame| stated.is_down(key(frame), point)).collect()).collect();
            // A flag says that the point does not move before the next frame, so it is planted in that frame too.
            planted.iter_mut().for_each(|flags| (1..count).rev().for_each(|frame| flags[frame] |= flags[frame - 1]));
        } else if analysis.states_floor && analysis.is_authored && terrain.is_none() {
            for (point, flags) in planted.iter_mut().enumerate() {
                let points = &gait.feet[point / 2].points;
                let heights = |frame: usize| points.each_ref().map(|point| point.heights[frame] * units_per_cm);
                let is_airborne = |frame| {
                    source.feet[point / 2].sole_rise(reference, heights(frame))
                        > height.source_floor + AIRBORNE_CM * units_per_cm
                };
                // The slow top of a leap is not a contact, and neither is a fall that loops in mid-air.
                for span in spans(flags).into_iter().filter(|span| span.clone().all(is_airborne)) {
                    flags[span].fill(false);
                }
            }
        }

        let pivots_on_toe = feet.map(|foot| {
            let [heel, toe] = &gait.feet[foot].points;
            let leads = heel.velocities().zip(toe.velocities()).map(|(heel, toe)| heel.length() - toe.length());
            let leads = smoothed(&leads.collect::<Vec<f32>>(), paths.frames(0.05));
            let both_have_toes = source.feet[foot].toe.is_some()
                && legs.follower(foot).is_some_and(|ours| target.feet[ours].toe.is_some());
            let on_toe = |((heel, toe), &lead): ((&bool, &bool), &f32)| toe & (!heel | (both_have_toes & (lead > 0.0)));
            planted[2 * foot].iter().zip(&planted[2 * foot + 1]).zip(&leads).map(on_toe).collect()
        });
        let is_sliding =
            |frame: &usize| gait.supports[*frame].is_some_and(|(_, slip)| slip.length() > op.speed_cm_per_second);
        let glides = || 2 * (0..count).filter(is_sliding).count() > count;
        let never = vec![false; count];
        let by_foot = planted.as_chunks::<2>().0.iter().cloned();
        Self {
            rises_cm: legs.reordered(gait.feet.iter().map(|foot| foot.rises.clone()), &vec![0.0; count]),
            is_firm: legs.reordered(excesses.as_chunks().0.iter().map(either_passes), &never),
            pivots_on_toe: legs.reordered(pivots_on_toe, &never),
            terrain: terrain.map(|mut terrain| {
                terrain.heights = legs.reordered(std::mem::take(&mut terrain.heights), &vec![0.0; count]);
                terrain
            }),
            slide: slip.slide(paths.own.clone()).map(|(speed, frames)| [speed, gait.seconds(frames)]),
            on_treadmill: if analysis.contacts.is_some() { vec![false; count] } else { slip.on_treadmill },
            are_lost: planted.iter().all(|flags| !paths.within(flags).contains(&true))
                && if is_creature { analysis.steps.alternate() } else { gait.takes_steps || glides() },
            is_down: legs.reordered(by_foot, &[never.clone(), never.clone()]).into_flattened(),
        }
    }

    /// Whether the body is on its feet at all, and does not fly or swim throughout.
    pub(crate) fn is_grounded(&self) -> bool {
        self.are_lost || self.is_down.iter().flatten().any(|&down| down)
    }

    /// Whether a foot is on the ground in each frame.
    pub(crate) fn planted(&self, foot: usize) -> Vec<bool> {
        self.is_down[2 * foot].iter().zip(&self.is_down[2 * foot + 1]).map(|(heel, toe)| heel | toe).collect()
    }

    pub(crate) fn contacts(&self, frames: Range<usize>) -> Contacts {
        Contacts::from_fn(frames, self.is_down.len(), |frame, point| self.is_down[point][frame])
    }

    /// Notes for the user about the detected ground. `are_planted` says whether the result's feet are held on it.
    pub(crate) fn notes(&self, are_planted: bool) -> Vec<String> {
        if self.are_lost {
            let cause =
                "the clip takes steps or glides, but no foot is ever still on the ground, so it has no contacts";
            return vec![format!("{cause}; `foot_planting` in a retargeter sets how still a foot must be")];
        }
        let slide = self.slide.map(|[speed, seconds]| {
            let done = if are_planted {
                "they are planted where the legs reach, and the body keeps its path"
            } else {
                "they count as contacts"
            };
            format!("the source's feet slide at {speed:.0} cm/s for {seconds:.1} s; {done}")
        });
        let relief = self.terrain.as_ref().and_then(Terrain::relief_cm).map(|relief| {
            let done = if are_planted { "planted feet" } else { "contacts" };
            format!("the source's ground changes height by {relief:.0} cm, as steps, a ramp or a drifting capture do; {done} follow it")
        });
        slide.into_iter().chain(relief).collect()
    }
}

/// Each point's speed over the ground in each frame, divided by the speed below which a contact starts.
fn speed_excesses(gait: &Gait, slip: &Slip, op: &FootPlanting) -> Vec<Vec<f32>> {
    let ground = Vec3s::from(&slip.ground_velocities[..]);
    let most: Vec<f32> = ground.iter().map(|ground| op.speed_cm_per_second + UNEVEN_SHARE * ground.length()).collect();
    let excess = |((velocity, ground), most): ((Vec3, Vec3), &f32)| velocity.distance(ground) / most;
    let of_point = |point: &Point| point.velocities().zip(ground.iter()).zip(&most).map(excess).collect();
    gait.feet.iter().flat_map(|foot| &foot.points).map(of_point).collect()
}

/// A point's height in each frame, from its lowest in the clip or from the ground under it, whichever gives less.
fn heights_cm(gait: &Gait, point: usize, terrain: Option<&Terrain>, paths: &Trajectories) -> Vec<f32> {
    let (index, foot) = (point / 2, &gait.feet[point / 2]);
    let point = &foot.points[point % 2];
    let over_lowest = |mut heights: Vec<f32>| {
        let lowest = percentile(paths.within(&heights).iter().copied(), LOWEST_SHARE).unwrap_or(0.0);
        heights.iter_mut().for_each(|height| *height -= lowest);
        heights
    };
    let mut heights = over_lowest(point.heights.clone());
    if let Some(terrain) = terrain {
        let local = point.heights.iter().zip(&terrain.heights[index]).map(|(height, ground)| height - ground);
        // Ignore the ground under a foot that climbs straight to the next rung while another bears the body.
        let is_ignored = foot.is_climbing.iter().zip(&terrain.has_foothold).map(|(climbs, is_held)| climbs & is_held);
        for ((height, local), is_ignored) in heights.iter_mut().zip(over_lowest(local.collect())).zip(is_ignored) {
            *height = if is_ignored { *height } else { height.min(local) };
        }
    }
    heights
}

/// A contact is a run of nearly planted frames with at least one that is clearly so. Speeds look `gap` frames ahead.
fn contacts(excesses: &[f32], gap: usize) -> Vec<bool> {
    let nearly: Vec<bool> = excesses.iter().map(|&excess| excess < HYSTERESIS).collect();
    let mut flags = vec![false; nearly.len()];
    for span in spans(&nearly) {
        if let Some(last_clear) = span.clone().rfind(|&frame| excesses[frame] < 1.0) {
            flags[span.start..span.end.max(last_clear + gap + 1).min(nearly.len())].fill(true);
        }
    }
    flags
}
