//! From a program's results back to the target's own terms.

use super::{Poses, Program};
use crate::error::Result;
use crate::math::{degrees_between, make_signs_continuous};
use crate::model::{Clip, InheritedScale, JointTracks, RestPose, Rigid, Track, Transform};

/// What it takes to make poses and clips of a program's results.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    /// The rest that the clips are sampled in, which an engine plays them over.
    nodes: RestPose,
    /// What a joint that nothing drives holds. Where it differs from the nodes, the joint gets a constant key.
    held: Vec<Transform>,
    scales: Vec<InheritedScale>,
}

impl Output {
    pub(crate) fn new(nodes: RestPose, held: Vec<Transform>) -> Self {
        Self { scales: InheritedScale::of_all(nodes.skeleton(), &held), nodes, held }
    }

    pub(crate) fn nodes(&self) -> &RestPose {
        &self.nodes
    }

    /// Each joint's local transform when nothing drives it.
    pub(crate) fn held(&self) -> &[Transform] {
        &self.held
    }

    /// One frame, from each target node's local transform. `pose` has one entry per joint.
    pub(crate) fn write_pose(&self, program: &Program, locals: &[Rigid], pose: &mut [Transform]) {
        pose.copy_from_slice(&self.held);
        for &node in &program.rotated {
            let joint = program.target[node as usize].joint as usize;
            pose[joint].rotation = self.scales[joint].flip(locals[node as usize].rotation);
        }
        for &node in &program.translated {
            let joint = program.target[node as usize].joint as usize;
            pose[joint].translation = locals[node as usize].point() / self.scales[joint].0;
        }
    }

    /// Fails if a value is not finite, which numbers near the end of f32's range can cause.
    pub(crate) fn clip(&self, name: &str, program: &Program, poses: Poses, rate: f64) -> Result<Clip> {
        let constant = |(held, node): (&Transform, &Transform)| JointTracks {
            translation: (held.translation != node.translation).then(|| Track::even(rate, vec![held.translation])),
            rotation: (held.rotation != node.rotation && degrees_between(held.rotation, node.rotation) > 1e-4)
                .then(|| Track::even(rate, vec![held.rotation])),
            scale: None,
        };
        let mut tracks: Vec<JointTracks> = self.held.iter().zip(self.nodes.locals()).map(constant).collect();
        for (&node, mut keys) in program.rotated.iter().zip(poses.rotations) {
            let joint = program.target[node as usize].joint as usize;
            if self.scales[joint].mirrors() {
                keys.iter_mut().for_each(|key| *key = self.scales[joint].flip(*key));
            }
            make_signs_continuous(&mut keys);
            tracks[joint].rotation = Some(Track::even(rate, keys));
        }
        for (&node, mut keys) in program.translated.iter().zip(poses.positions) {
            let joint = program.target[node as usize].joint as usize;
            keys.iter_mut().for_each(|key| *key /= self.scales[joint].0);
            tracks[joint].translation = Some(Track::even(rate, keys));
        }
        Clip::new(name, self.nodes.clone(), tracks)
    }
}
