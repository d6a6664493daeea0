//! Goals that give every paw the stride of the source's, at one scale.
//!
//! Rotations alone give each leg a stride in proportion to its own length. Two animals' forelegs and hind legs are
//! seldom in the same proportion, so one pair would outrun the other, even in a cycle that steps on the spot.

use glam::{Quat, Vec3};

use super::legs::JointedLeg;
use super::swing::uprightness;
use crate::analysis::{Feet, Height};
use crate::constraints::goals::Goals;
use crate::plan::CompiledPlan;
use crate::rig::RigDefinition;
use crate::signal::{ramp, smoothed};

/// Between these heights a paw stops bearing the body.
const BEARING_CM: [f32; 2] = [1.0, 6.0];
/// Between these heights it leaves the path of the source's.
const RELEASED_CM: [f32; 2] = [1.0, 13.0];
/// A source's paw may sink this far through its floor and still stand on it.
const SUNK_CM: f32 = 15.0;
/// A lifted paw clears the ground by this share of the source's height, though by no more than the second.
const CLEARANCE_SHARE: f32 = 0.6;
const MOST_CLEARANCE_CM: f32 = 12.0;
/// The hips swing with every step, which must not shake the paws.
const HEADING_SECONDS: f32 = 0.3;

impl Goals<'_> {
    /// Moves each paw as its partner moves, times the scale of the legs, about the place where its own leg puts it.
    pub(in crate::constraints) fn follow_paws(
        &mut self,
        legs: &[JointedLeg],
        source: &RigDefinition,
        feet: &Feet,
        plan: &CompiledPlan,
        height: &Height,
        weight: f32,
    ) {
        let (paths, units_per_cm) = (self.paths, self.units_per_cm);
        let follows = plan.is_by_chains && feet.is_grounded();
        let Some((scale, their_hips)) = plan.legs.scale.zip(source.hips()).filter(|_| follows) else { return };
        let travel_scale = plan.program.translations.first().map_or(scale, |translation| translation.scale.x);
        let bodies = self.body_rotations(source, plan);
        let lefts: Vec<Vec3> = bodies.iter().map(|body| *body * Vec3::X).collect();
        let heading = |left: Vec3| Quat::from_rotation_y((-left.z).atan2(left.x));
        let headings: Vec<Quat> = smoothed(&lefts, paths.frames(HEADING_SECONDS)).into_iter().map(heading).collect();
        let their_at = |joint: usize, frame: usize| paths.source(joint).positions.at(frame);
        let hips = |frame: usize| their_at(their_hips[0], frame).midpoint(their_at(their_hips[1], frame));
        // The origin of the target's travel, where its hips are when the source's are at theirs.
        let our_hips = self.rig.hips().unwrap_or([self.rig.root; 2]);
        let origin = self.rest.midpoint(our_hips) - plan.reference.midpoint(their_hips) * travel_scale;

        for &JointedLeg { foot, ref free_offsets, .. } in legs {
            let Some(their_toe) = plan.legs.sources[foot].map(|index| source.feet[index].contact_points()[1]) else {
                continue;
            };
            let our_points = self.rig.feet[foot].contact_points();
            let (mut gaps, mut lifts, mut follows) = (Vec::new(), Vec::new(), Vec::new());
            let (mut stance, mut borne) = (Vec3::ZERO, f32::MIN_POSITIVE);
            for frame in 0..paths.len() {
                let free = our_points.map(|joint| paths.target_at(joint, frame) + free_offsets[frame]);
                let wanted = origin + hips(frame) * travel_scale + (their_at(their_toe, frame) - hips(frame)) * scale;
                let gap = (wanted - free[1]).with_y(0.0);
                let [heel, toe] = [0, 1].map(|point| free[point].y - self.rest.at(our_points[point]).y);
                let rise = (feet.rises_cm[foot][frame] * source.units_per_cm() - height.source_floor) * scale;
                let [rise_cm, free_cm] =
                    [rise, heel.min(toe)].map(|rise| (rise - self.ground[foot][frame]) / units_per_cm);

                let off_cm = rise_cm.max(-rise_cm - SUNK_CM);
                // Once it is lifted, a paw is left more and more to its leg's swing.
                let (upright, low) = (uprightness(bodies[frame]), 1.0 - ramp(RELEASED_CM[0], RELEASED_CM[1], off_cm));
                let clear_cm = MOST_CLEARANCE_CM * (CLEARANCE_SHARE * rise_cm / MOST_CLEARANCE_CM).tanh();
                let lifted_cm = (free_cm + clear_cm + (free_cm - clear_cm).hypot(2.0)) / 2.0;
                lifts.push(
                    (rise_cm.max((rise_cm + SUNK_CM).min(0.0)) * low + lifted_cm * (1.0 - low) - free_cm)
                        * units_per_cm
                        * upright,
                );
                let bears = upright * (1.0 - ramp(BEARING_CM[0], BEARING_CM[1], off_cm));
                if paths.own.contains(&frame) {
                    stance += headings[frame].conjugate() * gap * (upright * low);
                    borne += upright * low;
                }
                self.holds[foot][frame] = bears * weight;
                follows.push(upright * low);
                gaps.push(gap);
            }
            let offset =
                |frame: usize| ((gaps[frame] - headings[frame] * stance / borne) * follows[frame]).with_y(lifts[frame]);
            self.add(foot, &(0..paths.len()).map(offset).collect::<Vec<Vec3>>(), weight);
        }
    }
}
