//! The twins of `chain`, `shift`, `reach`, `carry` and `pin`, for one frame in each lane. `stages` gives the reasons.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use glam::{Quat, Vec3};

use super::lanes::{Lanes, MOST_LANES, Quats, Rigids, Vectors, sign};
use crate::program::{Cue, Job, NONE, Op, Reach, TargetNode};
use crate::stages::{HINGE_FADE, HINGE_PULL, TIGHTEST_FOLD};

/// Kept out of line, so that the direct route's loop stays small.
#[inline(never)]
pub(super) fn run_ops<S: Simd>(simd: S, job: &Job, frames: Range<usize>, locals: &mut [Rigids<S>]) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut pose = Pose { simd, nodes: &job.program.target, locals, cues: &job.cues, frames };
            for op in &job.program.ops {
                match *op {
                    Op::Shift { node, cue } => pose.shift(node, pose.cues(cue)),
                    Op::Reach(limb) => pose.reach(&limb, pose.cues(limb.cue)),
                    Op::Carry { root, pelvis, cue } => pose.carry(root, pelvis, pose.cues(cue)),
                    Op::Pin { node, to, rotation, position, weight } => {
                        pose.pin(node, to, Rigids::splat(simd, rotation, position), weight);
                    }
                }
            }
        },
    );
}

struct Cues<S: Simd> {
    rotation: Quats<S>,
    position: Vectors<S>,
    swivel: S::f32s,
}

/// The target's local pose in a tile's frames.
struct Pose<'a, S: Simd> {
    simd: S,
    nodes: &'a [TargetNode],
    locals: &'a mut [Rigids<S>],
    cues: &'a [Vec<Cue>],
    frames: Range<usize>,
}

impl<S: Simd> Pose<'_, S> {
    #[inline(always)]
    fn cues(&self, slot: u32) -> Cues<S> {
        let cues = &self.cues[slot as usize][self.frames.clone()];
        let (mut rotations, mut moves) = ([Quat::IDENTITY; MOST_LANES], [Quat::IDENTITY; MOST_LANES]);
        for lane in 0..Lanes::<S>::LEN {
            [rotations[lane], moves[lane]] = bytemuck::cast(cues[lane.min(cues.len() - 1)]);
        }
        let Quats { xyz: position, w: swivel } = Quats::load(self.simd, &moves);
        Cues { rotation: Quats::load(self.simd, &rotations), position, swivel }
    }

    #[inline(always)]
    fn within(&self, node: u32, ancestor: u32) -> Rigids<S> {
        if node == ancestor {
            return Rigids::splat(self.simd, Quat::IDENTITY, Vec3::ZERO);
        }
        let (mut transform, mut above) = (self.locals[node as usize], self.nodes[node as usize].parent);
        while above != ancestor && above != NONE {
            transform = self.locals[above as usize] * transform;
            above = self.nodes[above as usize].parent;
        }
        transform
    }

    #[inline(always)]
    fn local_for(&self, node: u32, model: Rigids<S>) -> Rigids<S> {
        let local = self.within(self.nodes[node as usize].parent, NONE).relative(model);
        Rigids { rotation: local.rotation.normalize(), ..local }
    }

    #[inline(always)]
    fn shift(&mut self, node: u32, cue: Cues<S>) {
        let to_parent = self.within(self.nodes[node as usize].parent, NONE).rotation.conjugate();
        let local = &mut self.locals[node as usize];
        local.rotation =
            (Quats { xyz: to_parent.rotate(cue.rotation.xyz), ..cue.rotation } * local.rotation).normalize();
        local.position = local.position + to_parent.rotate(cue.position);
    }

    #[inline(always)]
    fn carry(&mut self, root: u32, pelvis: u32, cue: Cues<S>) {
        let (before, body) = (self.within(root, NONE), self.within(pelvis, NONE));
        let after = Rigids { rotation: cue.rotation * before.rotation, position: before.position + cue.position };
        self.locals[root as usize] = self.local_for(root, after);
        self.locals[pelvis as usize] = self.local_for(pelvis, body);
    }

    #[inline(always)]
    fn pin(&mut self, node: u32, to: u32, offset: Rigids<S>, weight: f32) {
        let (free, held) = (self.locals[node as usize], self.local_for(node, self.within(to, NONE) * offset));
        let (kept, taken) = (Lanes::<S>::splat(self.simd, 1.0 - weight), Lanes::<S>::splat(self.simd, weight));
        let nearer = sign(self.simd, free.rotation.dot(held.rotation));
        self.locals[node as usize] = Rigids {
            rotation: free.rotation.times(kept).plus(held.rotation, taken * nearer).normalize(),
            position: free.position.times(kept).plus(held.position, taken),
        };
    }

    #[inline(always)]
    fn reach(&mut self, limb: &Reach, cue: Cues<S>) {
        let [upper, middle, end] = limb.nodes;
        let to_upper = self.within(upper, NONE).rotation.conjugate();
        let knee = self.within(middle, upper);
        let ankle = knee * self.within(end, middle);
        let (thigh, shin, shift) = (knee.position, ankle.position - knee.position, to_upper.rotate(cue.position));

        let bend = bend(self.simd, limb, thigh, shin, shift.dot(ankle.position + ankle.position + shift));
        let goal = (ankle.position + shift).direction();
        let now = (thigh + bend.rotate(shin)).direction();
        let swing = Quats { xyz: now.cross(goal), w: (now.dot(goal) + 1.0).max(1e-6) };
        let aim = (Quats { xyz: goal.times(cue.swivel), w: Lanes::<S>::splat(self.simd, 1.0) } * swing).normalize();

        let ankle_wanted = to_upper * cue.rotation * to_upper.conjugate() * ankle.rotation;
        self.turn(upper, aim);
        self.turn(middle, knee.rotation.conjugate() * bend * knee.rotation);
        self.turn(end, (aim * bend * ankle.rotation).conjugate() * ankle_wanted);
    }

    #[inline(always)]
    fn turn(&mut self, node: u32, turn: Quats<S>) {
        let local = &mut self.locals[node as usize];
        local.rotation = (local.rotation * turn).normalize();
    }
}

#[inline(always)]
fn bend<S: Simd>(simd: S, limb: &Reach, upper: Vectors<S>, lower: Vectors<S>, growth: Lanes<S>) -> Quats<S> {
    let (along_upper, along_lower) = (upper.direction(), lower.direction());
    let plane = along_upper.cross(along_lower);
    let hinge = Vectors::splat(simd, limb.hinge);
    let hinge = hinge.plus(along_upper, -along_upper.dot(hinge)).direction();
    let bentness = along_upper.dot(along_lower).simd_gt(0.0).select(plane.length(), Lanes::<S>::splat(simd, 1.0));
    let straightness = ((-bentness + HINGE_FADE[1]) / (HINGE_FADE[1] - HINGE_FADE[0])).max(0.0).min(1.0);
    let axis = plane.plus(hinge, (straightness * (-plane.dot(hinge) + HINGE_PULL)).max(1e-6)).direction();

    let in_plane = lower.plus(axis, -axis.dot(lower));
    let chord = along_upper - in_plane.direction();
    let fold = (chord.dot(chord) * 0.25).min(1.0);
    let wanted = fold - growth / (upper.length() * in_plane.length() * 4.0).max(1e-20);
    let zone = fold.min(limb.soft_zone);
    let softened = wanted.simd_ge(zone).select(wanted, zone * zone / zone.mul_sub(2.0, wanted).max(1e-20));
    let folded = softened.min(fold.max(TIGHTEST_FOLD));

    let (before, after) = (fold.sqrt(), folded.sqrt());
    let is_forwards = plane.dot(axis).simd_ge(0.0);
    let from_behind = folded.simd_gt(fold).select(after - before * fold * 2.0 / folded.max(1e-20), -after);
    let (before, after) = (is_forwards.select(before, -before), is_forwards.select(after, from_behind));
    let (cosine_before, cosine_after) = (cosine_of::<S>(before), cosine_of::<S>(after));
    let sine = after * cosine_before - cosine_after * before;
    Quats { xyz: axis.times(sine), w: cosine_after.mul_add(cosine_before, after * before) }
}

#[inline(always)]
fn cosine_of<S: Simd>(sine: Lanes<S>) -> Lanes<S> {
    (-sine).mul_add(sine, 1.0).max(0.0).sqrt()
}
