//! Where chosen joints of both rigs are in every frame, before any op.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use super::Study;
use crate::math::degrees_between;
use crate::model::Rigid;
use crate::plan::{Plan, Recipe};
use crate::program::Job;
use crate::rig::Body;
use crate::signal::Linear;

/// A clip whose first and last poses agree this well is a loop.
const LOOP_DEGREES: f64 = 1.5;
/// How much of a loop is repeated on each side of it.
const LOOP_MARGIN_SECONDS: f64 = 4.0;

/// Model transforms on the stage, by joint and then by frame.
///
/// A loop is laid out with a part of its previous and its next cycle, so that whatever looks ahead or back sees the
/// same at both of its ends.
pub(super) struct Course {
    /// The clip before any op.
    pub(super) job: Job,
    source: Vec<Vec<Rigid>>,
    target: Vec<Vec<Rigid>>,
    /// The clip's own frames among those laid out.
    pub(super) own: Range<usize>,
    pub(super) is_loop: bool,
    pub(super) rate: f32,
}

impl Course {
    pub(super) fn new(job: &Job, study: &Study, plan: &Plan, recipe: &Recipe) -> Self {
        let (program, count) = (&*job.program, job.frames.count);
        let source_joints: Vec<usize> = study.reference.body.iter().flat_map(Body::landmarks).collect();
        let trunk =
            |body: &Body| -> Vec<usize> { body.spine.iter().chain(&body.neck).chain(&body.head).copied().collect() };
        let target_joints = recipe
            .character
            .body
            .iter()
            .flat_map(|body| [body.landmarks(), trunk(body)].concat())
            .chain(plan.traveller);
        let mut target_joints: Vec<usize> = target_joints.collect();
        target_joints.sort_unstable();
        target_joints.dedup();
        let source_nodes: Vec<(usize, usize)> =
            source_joints.iter().filter_map(|&joint| Some((joint, program.source_node(joint)?))).collect();
        let target_nodes: Vec<(usize, usize)> =
            target_joints.iter().filter_map(|&joint| Some((joint, program.target_node(joint)?))).collect();

        let mut course = Self {
            job: job.clone(),
            source: vec![Vec::new(); study.reference.skeleton.len()],
            target: vec![Vec::new(); recipe.character.skeleton().len()],
            own: 0..count,
            is_loop: false,
            rate: job.frames.rate as f32,
        };
        let nodes = |pairs: &[(usize, usize)]| -> Vec<usize> { pairs.iter().map(|pair| pair.1).collect() };
        let [source, target] = crate::cpu::models(job, &nodes(&source_nodes), &nodes(&target_nodes));
        source_nodes.iter().zip(source).for_each(|(&(joint, _), track)| course.source[joint] = track);
        target_nodes.iter().zip(target).for_each(|(&(joint, _), track)| course.target[joint] = track);

        let closes = |track: &Vec<Rigid>| {
            track.is_empty() || degrees_between(track[0].rotation, track[count - 1].rotation) < LOOP_DEGREES
        };
        if let (true, Some(traveller)) = (count > 3 && course.target.iter().all(closes), plan.traveller) {
            let margin = (count - 1).min((LOOP_MARGIN_SECONDS * job.frames.rate) as usize);
            let stride = |track: &[Rigid]| track.last().map_or(Vec3A::ZERO, |last| last.position - track[0].position);
            let source_stride =
                study.reference.body.as_ref().map_or(Vec3A::ZERO, |body| stride(&course.source[body.pelvis]));
            let target_stride = stride(&course.target[traveller]);
            repeat(&mut course.source, source_stride, margin);
            repeat(&mut course.target, target_stride, margin);
            (course.own, course.is_loop) = (margin..margin + count, true);
        }
        course
    }

    /// The number of frames laid out.
    pub(super) fn len(&self) -> usize {
        self.own.end + self.own.start
    }

    /// The clip's frame that a laid-out frame repeats.
    pub(super) fn own_frame(&self, frame: usize) -> usize {
        match self.own.contains(&frame) {
            true => frame - self.own.start,
            false => (frame + self.own.len() - 1 - self.own.start) % (self.own.len() - 1),
        }
    }

    /// A duration as a whole number of frames.
    pub(super) fn frames(&self, seconds: f32) -> usize {
        (seconds * self.rate).round() as usize
    }

    /// Empty for a joint that is not watched.
    pub(super) fn source(&self, joint: usize) -> &[Rigid] {
        &self.source[joint]
    }

    pub(super) fn target(&self, joint: usize) -> &[Rigid] {
        &self.target[joint]
    }

    pub(super) fn target_at(&self, joint: usize, frame: usize) -> Vec3 {
        self.target[joint][frame].point()
    }

    pub(super) fn within<'a, T>(&self, values: &'a [T]) -> &'a [T] {
        &values[self.own.clone()]
    }

    /// The clip's own frames of a correction. In a loop, what is left between its ends is spread over it.
    pub(super) fn closed<T: Linear>(&self, values: &[T]) -> Vec<T> {
        let own = self.within(values);
        let (last, gap) = (own.len() - 1, if self.is_loop { own[own.len() - 1] - own[0] } else { T::default() });
        own.iter().enumerate().map(|(frame, &value)| value + gap * (0.5 - frame as f32 / last.max(1) as f32)).collect()
    }
}

fn repeat(tracks: &mut [Vec<Rigid>], stride: Vec3A, margin: usize) {
    for track in tracks.iter_mut().filter(|track| !track.is_empty()) {
        let moved = |by: Vec3A| move |model: &Rigid| Rigid { position: model.position + by, ..*model };
        let last = track.len() - 1;
        let before = track[last - margin..last].iter().map(moved(-stride));
        *track = before.chain(track.iter().copied()).chain(track[1..=margin].iter().map(moved(stride))).collect();
    }
}
