//! The mesh work on the GPU, on poses that are already there.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

use super::Judge;
use super::touch::Touch;
use crate::engine::Prepared;
use crate::error::Result;
use crate::gpu::{Binding, Chunk, Follower, Kernel, MATH_WGSL, PoseSpan, Posed};
use crate::model::{Rigid, RigidPose};
use crate::program::{Motion, NONE, Poses};
use crate::rig::proxies::Proxies;

const SHOT_WGSL: &str = include_str!("../../shaders/shot.wgsl");
pub(super) const PLACE: Kernel =
    Kernel { entry: "place", sources: &[MATH_WGSL, SHOT_WGSL, include_str!("../../shaders/place.wgsl")] };
pub(super) const TOUCH: Kernel =
    Kernel { entry: "touch", sources: &[MATH_WGSL, SHOT_WGSL, include_str!("../../shaders/touch.wgsl")] };
const WORKGROUP_SIZE: u32 = 64;
const MOST_WORKGROUPS: u32 = 65_535;
/// Each probe counts as this share of a byte of a frame, which keeps a dispatch on a dense mesh short.
const PROBES_PER_BYTE: usize = 2;

/// One frame of one clip.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Shot {
    /// Where its first track is among the poses, and how far on each next one.
    pub(super) first_pose: u32,
    pub(super) pose_stride: u32,
    pub(super) first_node: u32,
    pub(super) node_count: u32,
    pub(super) first_bone: u32,
    /// Its judge's number, since each character has a dispatch of its own.
    pub(super) body: u32,
}

/// A joint, with the local transform that it keeps where it has no track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub(super) rotation: Quat,
    pub(super) rest_rotation: Quat,
    pub(super) position: Vec3,
    pub(super) parent: u32,
    pub(super) rest_position: Vec3,
    /// Centimetres for each of the character's units.
    pub(super) per_unit: f32,
    pub(super) rotation_track: u32,
    pub(super) position_track: u32,
    pub(super) padding: [u32; 2],
}

/// One clip to be tested, and its results so far.
pub(super) struct Subject {
    proxies: Arc<Proxies>,
    body: u32,
    nodes: Vec<Node>,
    pub(super) touches: Vec<Touch>,
}

impl Subject {
    /// `rotated` and `translated` are the joints that the tracks belong to.
    fn new(judge: &Judge, local: impl Fn(usize) -> Rigid, rotated: &[usize], translated: &[usize]) -> Option<Self> {
        let (proxies, placer) = (judge.proxies.as_ref().ok()?.clone(), judge.placer());
        let mut nodes = vec![Node { rotation: placer.to_stage, ..Node::zeroed() }];
        nodes.extend(proxies.rest.iter().enumerate().map(|(joint, rest)| Node {
            rotation: local(joint).rotation,
            rest_rotation: rest.rotation,
            position: local(joint).point(),
            parent: placer.skeleton.parent(joint).map_or(0, |parent| parent as u32 + 1),
            rest_position: rest.point(),
            per_unit: placer.centimetre.recip(),
            rotation_track: NONE,
            position_track: NONE,
            padding: [0; 2],
        }));
        rotated.iter().zip(0..).for_each(|(joint, track)| nodes[joint + 1].rotation_track = track);
        translated
            .iter()
            .zip(rotated.len() as u32..)
            .for_each(|(joint, track)| nodes[joint + 1].position_track = track);
        Some(Self { proxies, body: judge.number, nodes, touches: Vec::new() })
    }

    /// For the result of a job. `None` if the character has no proxies.
    pub(super) fn of_job(judge: &Judge, prepared: &Prepared) -> Option<Self> {
        let program = &prepared.job.program;
        let joints = |nodes: &[u32]| -> Vec<usize> {
            nodes.iter().map(|&node| program.target[node as usize].joint as usize).collect()
        };
        let held = RigidPose::from_transforms(judge.placer().skeleton, prepared.plan.output.held());
        Self::new(judge, |joint| held.locals[joint], &joints(&program.rotated), &joints(&program.translated))
    }

    /// For keys that have to be uploaded.
    pub(super) fn of_motion(judge: &Judge, motion: &Motion) -> Option<(Self, Posed)> {
        fn moving<T: Clone>(tracks: &[Arc<Vec<T>>]) -> (Vec<usize>, Vec<Vec<T>>) {
            tracks
                .iter()
                .enumerate()
                .filter(|(_, keys)| keys.len() > 1)
                .map(|(joint, keys)| (joint, keys.to_vec()))
                .unzip()
        }
        let ((rotated, rotations), (translated, positions)) = (moving(&motion.rotations), moving(&motion.offsets));
        let posed = Posed { poses: Arc::new(Poses { rotations, positions }), frame_count: motion.key_count };
        Some((Self::new(judge, |joint| motion.key(joint, 0), &rotated, &translated)?, posed))
    }
}

/// For each job of a batch, what is to be tested of it.
pub(super) struct Toucher(pub(super) Vec<Option<Subject>>);

impl Follower for Toucher {
    fn frame_bytes(&self, job: usize) -> u64 {
        // A span may be one frame long, and brings all its nodes.
        let bytes = |subject: &Subject| {
            size_of_val(subject.nodes.as_slice()).max(subject.proxies.probes.len() / PROBES_PER_BYTE)
        };
        self.0[job].as_ref().map_or(0, bytes) as u64
    }

    fn record(&mut self, chunk: &mut Chunk<'_>, poses: &Binding, spans: &[PoseSpan]) -> Result<Binding> {
        let (mut shots, mut nodes, mut bodies) = (Vec::new(), Vec::new(), Vec::<&Subject>::new());
        let mut bone_cells = 0;
        for (span, subject) in spans.iter().filter_map(|span| Some((span, self.0[span.job].as_ref()?))) {
            let (count, node_count) = (span.frames.len() as u32, subject.nodes.len() as u32);
            shots.extend((0..count).map(|frame| Shot {
                first_pose: span.first + frame,
                pose_stride: count,
                first_node: nodes.len() as u32,
                node_count,
                first_bone: bone_cells + 2 * node_count * frame,
                body: subject.body,
            }));
            bone_cells += 2 * node_count * count;
            nodes.extend_from_slice(&subject.nodes);
            if bodies.iter().all(|known| known.body != subject.body) {
                bodies.push(subject);
            }
        }
        let touches = chunk.buffer::<Touch>("judge touches", shots.len())?;
        if shots.is_empty() {
            return Ok(touches);
        }
        chunk.clear(&touches, (shots.len() * size_of::<Touch>()) as u64);
        let groups = (shots.len() as u32).div_ceil(WORKGROUP_SIZE);
        let (shots, nodes) = (chunk.upload("judge shots", &shots)?, chunk.upload("judge nodes", &nodes)?);
        let bones = chunk.buffer::<[f32; 4]>("judge bones", bone_cells as usize)?;
        chunk.dispatch(&PLACE, &[&shots, &bones, &nodes, poses], [groups, 1, 1])?;
        for Subject { proxies, body, .. } in bodies {
            let body = chunk.resident("judge body", proxies, || vec![*body])?;
            let lofts = chunk.resident("judge lofts", proxies, || proxies.lofts.clone())?;
            let patches = chunk.resident("judge patches", proxies, || proxies.patches.clone())?;
            let probes = chunk.resident("judge probes", proxies, || proxies.probes.clone())?;
            let pulls = chunk.resident("judge pulls", proxies, || proxies.pulls.clone())?;
            let count = proxies.patches.len() as u32;
            let size = [groups, count.min(MOST_WORKGROUPS), count.div_ceil(MOST_WORKGROUPS)];
            chunk.dispatch(&TOUCH, &[&shots, &bones, &body, &lofts, &patches, &probes, &pulls, &touches], size)?;
        }
        Ok(touches)
    }

    fn collect(&mut self, spans: &[PoseSpan], bytes: &[u8]) {
        let mut touches = bytemuck::cast_slice::<u8, Touch>(bytes).iter();
        for span in spans {
            if let Some(subject) = &mut self.0[span.job] {
                subject.touches.extend(touches.by_ref().take(span.frames.len()));
            }
        }
    }
}
