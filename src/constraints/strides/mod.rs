//! A creature's part of the IK route: chains that swing as the source's do, and paws that keep in step with its paws.

mod drape;
mod legs;
mod paws;
mod solver;
mod swing;

use glam::{Quat, Vec3};
use swing::{BentChain, Halves, body_rotation};

use super::goals::Goals;
use crate::plan::{CompiledPlan, Reference};
use crate::rig::{ChainRole, RigDefinition, chain_length};

/// A neck or a tail has no goal to weigh against its swing, so it follows that this much more closely than a leg.
const AXIAL_WEIGHT: f32 = 10.0;

impl Goals<'_> {
    /// The source's body rotation in each frame.
    fn body_rotations(&self, source: &RigDefinition, plan: &CompiledPlan) -> Vec<Quat> {
        let (paths, at_rest, hips) = (self.paths, plan.reference.rotation(source.root).conjugate(), source.hips());
        let rotation = |frame: usize| {
            let hip_line = hips
                .map(|hips| hips.map(|hip| paths.source(hip).positions.at(frame)))
                .map(|[left, right]| left - right);
            body_rotation(paths.source(source.root).rotations[frame] * at_rest, hip_line)
        };
        (0..paths.len()).map(rotation).collect()
    }

    /// Sets the rotation of every joint of the neck and the tail.
    pub(super) fn swing_neck_and_tail(&mut self, source: &Reference, plan: &CompiledPlan, keeps_floor: bool) {
        let Some(their_rig) = source.definition.as_ref().filter(|_| plan.is_by_chains) else { return };
        let (paths, bodies) = (self.paths, self.body_rotations(their_rig, plan));
        for roles in [&[ChainRole::Neck, ChainRole::Head][..], &[ChainRole::Tail]] {
            let [theirs, ours] = [their_rig, self.rig].map(|rig| rig.axial_run(roles));
            if theirs.len() < 2 || ours.len() < 2 || !plan.is_spread(&ours) || !plan.bends(ours[0]) {
                continue;
            }
            let (their_halves, halves) = (Halves::new(&source.pose, &theirs), Halves::new(self.rest, &ours));
            // The transfer was given the tail as the target carries it.
            let carriage = plan.tail.filter(|tail| tail.joint == theirs[0]).zip(source.skeleton.parent(theirs[0]));
            let wanted = |frame: usize| {
                let as_made = carriage.map_or(Quat::IDENTITY, |(tail, parent)| {
                    let parent = paths.source(parent).rotations.get(frame).copied().unwrap_or(Quat::IDENTITY);
                    parent * tail.rotation.conjugate() * parent.conjugate()
                });
                let chords = their_halves.chords(|joint| paths.source(joint).positions.at(frame));
                their_halves.carried(&halves, chords.map(|chord| as_made * chord), bodies[frame])
            };
            let wanted: Vec<[Vec3; 2]> = (0..paths.len()).map(wanted).collect();
            let chain = BentChain {
                end: ours.len() - 1,
                length: chain_length(self.rest, &ours),
                joints: ours,
                halves,
                wanted,
                hinges: [None; 2],
            };
            let is_tail = roles == [ChainRole::Tail];
            let rotations = |frame: usize| {
                let problem = chain.problem(paths, frame, AXIAL_WEIGHT, 0.0);
                let mut rotations = chain.rotations(&problem, &problem.swung());
                // A head keeps its gaze, but a tail's last joint goes with the rest.
                rotations[chain.end] = rotations[chain.end - usize::from(is_tail)];
                rotations
            };
            let mut rotations: Vec<Vec<Quat>> = (0..paths.len()).map(rotations).collect();
            if is_tail && keeps_floor {
                self.drape(&chain, plan, &bodies, &mut rotations);
            }
            self.keep_rotations(&chain, &rotations);
        }
    }

    /// `rotations` has each joint's whole rotation in each frame. A goal's adds to those of the joints above it.
    fn keep_rotations(&mut self, chain: &BentChain, rotations: &[Vec<Quat>]) {
        for (index, &joint) in chain.joints[..=chain.end].iter().enumerate() {
            let above = |rotations: &[Quat]| index.checked_sub(1).map_or(Quat::IDENTITY, |above| rotations[above]);
            let turns =
                rotations.iter().map(|rotations| (rotations[index] * above(rotations).conjugate()).to_scaled_axis());
            self.corrections.bends.insert(joint, self.paths.closed(&turns.collect::<Vec<Vec3>>()).into_owned());
        }
    }
}
