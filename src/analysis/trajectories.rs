//! The trajectories of chosen joints of both rigs, before any op runs.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use crate::cpu::{ModelTrack, Watched, models};
use crate::math::degrees_between;
use crate::plan::{Character, CompiledPlan, Reference};
use crate::program::{Frames, Job, Motion};
use crate::rig::{ChainRole, Effector, RigDefinition};
use crate::signal::Linear;

/// A clip whose first and last poses agree this well is a loop.
const LOOP_DEGREES: f64 = 1.5;
/// How much of a loop is repeated on each side of it.
const LOOP_MARGIN_SECONDS: f64 = 4.0;

/// Model transforms in canonical space, by joint and then by frame.
///
/// A loop is padded with part of its previous and its next cycle, so that a filter that looks ahead or back sees the
/// same motion at both of its ends.
pub(crate) struct Trajectories {
    /// The clip before any op.
    pub(crate) job: Job,
    source: Vec<ModelTrack>,
    target: Vec<ModelTrack>,
    /// The clip's own frames, without the padding.
    pub(crate) own: Range<usize>,
    pub(crate) is_loop: bool,
    pub(crate) rate: f32,
}

impl Trajectories {
    pub(crate) fn new(job: &Job, reference: &Reference, character: &Character, plan: &CompiledPlan) -> Self {
        Self::as_performed(job, &job.motion, reference, character, plan)
    }

    /// The source's come from the keys `performed`, and the target's from the job's, which may have been changed.
    pub(crate) fn as_performed(
        job: &Job,
        performed: &Arc<Motion>,
        reference: &Reference,
        character: &Character,
        plan: &CompiledPlan,
    ) -> Self {
        let (program, count) = (&*job.program, job.frames.count);
        let axial = [ChainRole::Spine, ChainRole::Neck, ChainRole::Head, ChainRole::Tail];
        let watched = character.definition.iter().flat_map(|rig| rig.landmarks().chain(rig.joints_of(&axial)));
        let watched: Vec<usize> = watched.chain(plan.root_joint).collect();
        let (source_joints, target_joints): (Vec<_>, Vec<_>) = match plan.watches_limbs_alone {
            true => {
                let ours = character.definition.iter().flat_map(|rig| limb_ends(rig).chain(limb_roots(rig)));
                (
                    reference.definition.iter().flat_map(limb_ends).collect(),
                    ours.chain(plan.root_joint.map(whole)).collect(),
                )
            }
            false => (
                reference.watched_joints(plan.watches_touches).into_iter().map(whole).collect(),
                watched.iter().copied().map(whole).collect(),
            ),
        };
        let with_nodes = |mut joints: Vec<Wanted>, node_of: &dyn Fn(usize) -> Option<usize>| -> (Vec<_>, Vec<_>) {
            joints.sort_unstable_by_key(|&(joint, with_rotation)| (joint, !with_rotation));
            joints.dedup_by_key(|&mut (joint, _)| joint);
            let watched = |(joint, with_rotation)| Some((joint, Watched { node: node_of(joint)?, with_rotation }));
            joints.into_iter().filter_map(watched).unzip()
        };
        let (source_joints, source_nodes) = with_nodes(source_joints, &|joint| program.source_node(joint));
        let (target_joints, target_nodes) = with_nodes(target_joints, &|joint| program.target_node(joint));

        let mut paths = Self {
            job: job.clone(),
            source: vec![ModelTrack::default(); reference.skeleton.len()],
            target: vec![ModelTrack::default(); character.skeleton().len()],
            own: 0..count,
            is_loop: false,
            rate: job.frames.rate as f32,
        };
        let [mut source, target] = models(job, [&source_nodes, &target_nodes]);
        if !Arc::ptr_eq(performed, &job.motion) {
            [source, _] = models(&Job { motion: performed.clone(), ..job.clone() }, [&source_nodes, &[]]);
        }
        source_joints.into_iter().zip(source).for_each(|(joint, track)| paths.source[joint] = track);
        target_joints.into_iter().zip(target).for_each(|(joint, track)| paths.target[joint] = track);

        let closes = |ModelTrack { rotations, .. }: &ModelTrack| {
            rotations
                .first()
                .zip(rotations.last())
                .is_none_or(|(&first, &last)| degrees_between(first, last) < LOOP_DEGREES)
        };
        let others_close = || {
            let ends = Job { frames: Frames { count: 2, ..job.frames }, ..job.clone() };
            let nodes = watched.iter().filter_map(|&joint| program.target_node(joint)).map(Watched::wholly);
            models(&ends, [&[], &Vec::from_iter(nodes)])[1].iter().all(closes)
        };
        if let Some(root_joint) = plan.root_joint
            && count > 3
            && paths.target.iter().all(closes)
            && (!plan.watches_limbs_alone || others_close())
        {
            let margin = (count - 1).min((LOOP_MARGIN_SECONDS * job.frames.rate) as usize);
            let stride = |ModelTrack { positions, .. }: &ModelTrack| match positions.len() {
                0 => Vec3::ZERO,
                count => positions.at(count - 1) - positions.at(0),
            };
            let source_stride = reference.definition.as_ref().map_or(Vec3::ZERO, |rig| stride(&paths.source[rig.root]));
            let target_stride = stride(&paths.target[root_joint]);
            repeat(&mut paths.source, source_stride, margin);
            repeat(&mut paths.target, target_stride, margin);
            (paths.own, paths.is_loop) = (margin..margin + count, true);
        }
        paths
    }

    /// The number of frames, padding included.
    pub(crate) fn len(&self) -> usize {
        self.own.end + self.own.start
    }

    /// The clip's frame that a padded frame repeats.
    pub(crate) fn own_frame(&self, frame: usize) -> usize {
        match self.own.contains(&frame) {
            true => frame - self.own.start,
            false => (frame + self.own.len() - 1 - self.own.start) % (self.own.len() - 1),
        }
    }

    /// A duration as a whole number of frames.
    pub(crate) fn frames(&self, seconds: f32) -> usize {
        (seconds * self.rate).round() as usize
    }

    /// Frees the joints' trajectories, and keeps what is known of the frames.
    pub(crate) fn forget_joints(&mut self) {
        self.source.iter_mut().chain(&mut self.target).for_each(|track| *track = ModelTrack::default());
    }

    /// A source joint's trajectory; empty for a joint that was not chosen.
    pub(crate) fn source(&self, joint: usize) -> &ModelTrack {
        &self.source[joint]
    }

    pub(crate) fn target(&self, joint: usize) -> &ModelTrack {
        &self.target[joint]
    }

    #[inline]
    pub(crate) fn target_at(&self, joint: usize, frame: usize) -> Vec3 {
        self.target[joint].positions.at(frame)
    }

    pub(crate) fn within<'a, T>(&self, values: &'a [T]) -> &'a [T] {
        &values[self.own.clone()]
    }

    /// Drops the padding from per-frame values. In a loop, any gap between the ends is spread over the clip.
    pub(crate) fn closed<'a, T: Linear>(&self, values: &'a [T]) -> Cow<'a, [T]> {
        let own = self.within(values);
        if !self.is_loop {
            return own.into();
        }
        let (last, gap) = (own.len() - 1, own[own.len() - 1] - own[0]);
        own.iter().enumerate().map(|(frame, &value)| value + gap * (0.5 - frame as f32 / last as f32)).collect()
    }
}

/// A joint, and whether its rotation is read as well as its position.
type Wanted = (usize, bool);

fn whole(joint: usize) -> Wanted {
    (joint, true)
}

/// The places of the root and of each foot's contact points, and each wrist.
fn limb_ends(rig: &RigDefinition) -> impl Iterator<Item = Wanted> {
    let places = rig.feet.iter().flat_map(Effector::contact_points).chain([rig.root]).map(|joint| (joint, false));
    places.chain(rig.hands.iter().map(Effector::joint).map(whole))
}

/// What else two-bone goals read of the target: hips and toes, and the places of knees and shoulders.
fn limb_roots(rig: &RigDefinition) -> impl Iterator<Item = Wanted> {
    let of_leg =
        |foot: &Effector| [whole(foot.limb.joints[0]), (foot.limb.joints[1], false), whole(foot.sole_joints()[1])];
    rig.feet.iter().flat_map(of_leg).chain(rig.hands.iter().map(|hand| (hand.limb.joints[0], false)))
}

fn repeat(tracks: &mut [ModelTrack], stride: Vec3, margin: usize) {
    fn padded<T: Copy>(list: &[T], margin: usize, moved: impl Fn(T, f32) -> T) -> Vec<T> {
        let Some(last) = list.len().checked_sub(1) else { return Vec::new() };
        let before = list[last - margin..last].iter().map(|&value| moved(value, -1.0));
        before.chain(list.iter().copied()).chain(list[1..=margin].iter().map(|&value| moved(value, 1.0))).collect()
    }
    for ModelTrack { positions, rotations } in tracks {
        *positions =
            positions.map_axes(|axis, list| padded(list, margin, |place, cycles| place + cycles * stride[axis]));
        *rotations = padded(rotations, margin, |rotation, _| rotation);
    }
}
