//! Foot planting: goals that hold a planted foot still, put it on the floor, and keep it from passing through.

use glam::{Quat, Vec2, Vec3, Vec3Swizzles, Vec4};

use super::corrections::share_of;
use super::goals::Goals;
use crate::analysis::Feet;
use crate::analysis::MOST_CORRECTION_CM;
use crate::math::percentile;
use crate::model::{Rigid, RigidPose};
use crate::rig::Effector;
use crate::settings::ops::{Floor, FootPlanting};
use crate::signal::{ease_between, envelope, spans};

/// A planted foot slips rather than being pulled farther than this from where the rotations put it.
pub(super) const LEASH_CM: f32 = 25.0;
/// The same where the source itself slides, so that every step is longer.
const SLIDING_LEASH_CM: f32 = 40.0;
/// A foot that slips by more than this gets a note.
const SLIP_CM: f32 = 5.0;
/// Contacts closer together than this are one stance, and the correction holds across the gap.
const ONE_STANCE_SECONDS: f32 = 0.15;
/// How long a foot takes to rise ahead of a frame that would put it through the floor.
const CLEARING_SECONDS: f32 = 0.02;
/// The assumed length of toes that have no tip joint, as a fraction of the foot's.
const TOE_SHARE: f32 = 0.4;

/// A foot's toes, or all of a foot that has none.
#[derive(Clone, Copy, Debug)]
pub(super) struct Toes {
    pub(super) joint: usize,
    /// Their tip in the joint's space, and its height at rest.
    tip: Vec3,
    floor: f32,
}

impl Toes {
    pub(super) fn new(foot: &Effector, rest: &RigidPose) -> Self {
        let [ankle, joint] = foot.sole_joints();
        let ahead = rest.between(ankle, joint).with_y(0.0) * TOE_SHARE;
        let at_rest = foot.tip.map_or(ahead, |tip| rest.between(joint, tip));
        Self { joint, tip: rest.rotation(joint).conjugate() * at_rest, floor: rest.at(joint).y + at_rest.y }
    }

    /// The rotation that brings their tip up to the ground, if it is under that with the joint lifted from `model`.
    #[inline]
    pub(super) fn raised(&self, model: &Rigid, ground: f32, lift: f32) -> Option<Quat> {
        let (toes, least) = (model.rotation * self.tip, self.floor + ground - model.position.y - lift);
        let ahead = toes.with_y(0.0);
        (toes.y < least).then(|| {
            // The sine and the cosine of the turn, each times the toes' squared length.
            let (squared, reach) = (toes.length_squared(), ahead.length());
            let height = least.min(squared.sqrt());
            let level = (squared - height * height).max(0.0).sqrt();
            let (sine, cosine) = (height * reach - level * toes.y, level * reach + height * toes.y);
            let axis = ahead.cross(Vec3::Y) * (sine / reach);
            Quat::from_vec4(axis.extend(squared + cosine).normalize_or(Vec4::W))
        })
    }
}

impl Goals<'_> {
    /// Holds each planted foot's pivot (heel or toe) still, which leaves the foot free to roll from heel to toe.
    pub(super) fn plant_feet(&mut self, feet: &Feet, op: &FootPlanting) {
        let (paths, leash) =
            (self.paths, self.units_per_cm * if feet.slide.is_some() { SLIDING_LEASH_CM } else { LEASH_CM });
        for foot in self.solved_feet() {
            let ([ankle, front], mut planted) = (self.rig.feet[foot].contact_points(), feet.planted(foot));
            for span in spans(&planted).into_iter().filter(|span| feet.on_treadmill[span.clone()].contains(&true)) {
                planted[span].fill(false);
            }
            let mut stance = planted.clone();
            for pair in spans(&planted)
                .windows(2)
                .filter(|pair| pair[1].start - pair[0].end <= paths.frames(ONE_STANCE_SECONDS))
            {
                stance[pair[0].end..pair[1].start].fill(true);
            }
            // How far each point goes along the ground by the next frame.
            let [heel_steps, toe_steps] = [ankle, front].map(|joint| {
                let offsets = &self.corrections.offsets[foot];
                let places = paths.target(joint).positions.iter().zip(offsets).map(|(at, offset)| (at + offset).xz());
                let places: Vec<Vec2> = places.collect();
                places.iter().zip(&places[1..]).map(|(from, to)| to - from).collect::<Vec<Vec2>>()
            });
            let (stances, on_toe) = (spans(&stance), &feet.pivots_on_toe[foot]);
            let mut offsets = vec![Vec2::ZERO; paths.len()];
            for span in &stances {
                let (mut offset, mut sum) = (Vec2::ZERO, Vec2::ZERO);
                for frame in span.start..span.end - 1 {
                    if planted[frame] && planted[frame + 1] {
                        offset -= if on_toe[frame] { toe_steps[frame] } else { heel_steps[frame] };
                        offset = offset.clamp_length_max(2.0 * leash);
                    }
                    (offsets[frame + 1], sum) = (offset, sum + offset);
                }
                for offset in &mut offsets[span.clone()] {
                    *offset -= sum / span.len() as f32;
                    if offset.length_squared() > leash * leash {
                        self.slips |= offset.length() > leash + SLIP_CM * self.units_per_cm;
                        *offset = offset.clamp_length_max(leash);
                    }
                }
            }
            ease_between(&mut offsets, &stances, paths.frames(op.ease_seconds));
            for (offset, more) in self.corrections.offsets[foot].iter_mut().zip(offsets) {
                (offset.x, offset.z) = (offset.x + more.x * op.weight, offset.z + more.y * op.weight);
            }
            self.hold(foot, &planted, op.ease_seconds, op.weight);
        }
    }

    /// Moves planted soles down or up to the ground, unless they stand on something well above it.
    pub(super) fn ground_feet(&mut self, feet: &Feet, op: &Floor) {
        for foot in self.solved_feet() {
            let mut rises = self.sole_rises(feet, foot);
            let is_near = |span: &std::ops::Range<usize>| {
                percentile(rises[span.clone()].iter().copied(), 0.5)
                    .is_some_and(|rise| rise < 1.5 * MOST_CORRECTION_CM * self.units_per_cm)
            };
            let planted = feet.planted(foot);
            let grounded: Vec<std::ops::Range<usize>> = spans(&planted).into_iter().filter(is_near).collect();
            ease_between(&mut rises, &grounded, self.paths.frames(op.ease_seconds));
            self.lift(foot, rises.into_iter(), -op.weight);
            self.hold(foot, &planted, op.ease_seconds, op.weight);
        }
    }

    /// Lifts a foot that would pass through the floor.
    pub(super) fn clear_floor(&mut self, feet: &Feet, op: &Floor) {
        let paths = self.paths;
        for foot in self.solved_feet() {
            let (depths, planted) = (
                self.sole_rises(feet, foot).iter().map(|rise| (-rise).max(0.0)).collect::<Vec<f32>>(),
                feet.planted(foot),
            );
            let eased = envelope(&depths, paths.frames(CLEARING_SECONDS));
            let lift = |((&depth, eased), planted): ((&f32, f32), bool)| if planted { depth } else { eased };
            self.lift(foot, depths.iter().zip(eased).zip(planted).map(lift), op.weight);
        }
    }

    pub(super) fn lift(&mut self, foot: usize, heights: impl Iterator<Item = f32>, weight: f32) {
        self.corrections.offsets[foot].iter_mut().zip(heights).for_each(|(offset, height)| offset.y += height * weight);
    }

    /// Bends up toes that would pass through the floor. A foot that has none tips up as a whole.
    pub(super) fn raise_toes(&mut self, op: &Floor) {
        for foot in self.solved_feet() {
            let toes = Toes::new(&self.rig.feet[foot], self.rest);
            for (frame, model) in self.paths.target(toes.joint).iter().enumerate() {
                if let Some(raised) =
                    toes.raised(&model, self.ground[foot][frame], self.corrections.offsets[foot][frame].y)
                {
                    self.corrections.toe_rotations[foot][frame] = share_of(raised, op.weight);
                }
            }
        }
    }

    pub(crate) fn note(&self) -> Option<String> {
        let cause = "a planted foot still slides, since its leg cannot reach that far";
        self.slips.then(|| format!("{cause}; `horizontal_scale` in a retargeter fits the path to the steps"))
    }

    pub(crate) fn solved_feet(&self) -> Vec<usize> {
        (0..self.rig.feet.len()).filter(|&foot| self.is_solved[foot]).collect()
    }

    /// How far a sole is above the ground in each frame, with its current goal.
    pub(super) fn sole_rises(&self, feet: &Feet, foot: usize) -> Vec<f32> {
        let (paths, offsets, ground) = (self.paths, &self.corrections.offsets[foot], &self.ground[foot]);
        let [ankle, front] = self.rig.feet[foot].contact_points().map(|joint| {
            let (rest, frames) =
                (self.rest.at(joint).y, paths.target(joint).positions.y.iter().zip(offsets).zip(ground));
            frames.map(move |((height, offset), ground)| height + offset.y - rest - ground)
        });
        let lower = ankle.clone().zip(front).map(|(ankle, front)| ankle.min(front));
        if self.rig.feet[foot].toe.is_some() {
            return lower.collect();
        }
        // A foot with no toe to bend stands on its heel for as long as the source's does.
        let mut on_heel = vec![1.0; paths.len()];
        ease_between(&mut on_heel, &spans(&feet.is_down[2 * foot]), paths.frames(ONE_STANCE_SECONDS));
        lower.zip(ankle).zip(on_heel).map(|((lower, ankle), on_heel)| lower + (ankle - lower) * on_heel).collect()
    }
}
