//! Reparenting: the same joints in the same places, on another hierarchy.

use glam::Mat4;

use super::{Clip, Joint, JointTracks, RestPose, Skeleton, Track, Transform};
use crate::error::Result;
use crate::math::make_signs_continuous;

/// Carries poses from one hierarchy to another, keeping every joint's model transform.
#[derive(Clone, Debug)]
pub(crate) struct Reparenting {
    from: RestPose,
    to: RestPose,
    /// For each joint of `to`, its index in `from`. Indices past the end of `from` refer to `added`.
    origins: Vec<usize>,
    /// The joints that only `to` has, each with its parent in `from` and its local transform.
    added: Vec<(usize, Transform)>,
    /// The joints of `to` that have a new parent.
    moved: Vec<usize>,
}

impl Reparenting {
    /// `joints` are those of `from`, in their order but with any parents. `None` if those form a cycle, or a new parent
    /// is flattened by its scale.
    pub(crate) fn new(from: &RestPose, joints: &[Joint]) -> Option<Self> {
        Self::adding(from, joints, &[])
    }

    /// The same, where `joints` ends with a new joint for each of `locals`, fixed to one of `from`.
    pub(crate) fn adding(from: &RestPose, joints: &[Joint], locals: &[Transform]) -> Option<Self> {
        let known = from.skeleton().len();
        let added = joints[known..].iter().zip(locals).map(|(joint, local)| Some((joint.parent?, *local)));
        let added: Vec<(usize, Transform)> = added.collect::<Option<_>>()?;
        let mut children = vec![Vec::new(); joints.len()];
        let mut open = Vec::new();
        for (index, joint) in joints.iter().enumerate().rev() {
            joint.parent.map_or(&mut open, |parent| &mut children[parent]).push(index);
        }
        let mut origins = Vec::with_capacity(joints.len());
        while let Some(joint) = open.pop() {
            origins.push(joint);
            open.append(&mut children[joint]);
        }
        if origins.len() < joints.len() {
            return None;
        }
        let (places, mut models) = (inverted(&origins), from.model_matrices(&[]));
        push_added(&added, &mut models);
        let is_moved = |origin: usize| origin < known && joints[origin].parent != from.skeleton().parent(origin);
        let joint = |&origin: &usize| Joint {
            parent: joints[origin].parent.map(|parent| places[parent]),
            ..joints[origin].clone()
        };
        let local = |&origin: &usize| match is_moved(origin) {
            true => under(&models, joints[origin].parent, origin),
            false => *from.locals().get(origin).unwrap_or_else(|| &locals[origin - known]),
        };
        let skeleton = Skeleton::new(origins.iter().map(joint).collect()).ok()?;
        Some(Self {
            from: from.clone(),
            to: RestPose::new(skeleton, origins.iter().map(local).collect()).ok()?,
            moved: (0..origins.len()).filter(|&joint| is_moved(origins[joint])).collect(),
            origins,
            added,
        })
    }

    /// The reverse conversion. It drops the added joints, and so has no inverse of its own.
    pub(crate) fn inverse(&self) -> Self {
        let mut origins = inverted(&self.origins);
        origins.truncate(self.from.skeleton().len());
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            origins,
            added: Vec::new(),
            moved: self.moved.iter().map(|&joint| self.origins[joint]).collect(),
        }
    }

    /// The rest pose on the new hierarchy.
    pub(crate) fn rest(&self) -> &RestPose {
        &self.to
    }

    /// A joint's index in the old hierarchy; for an added joint, that of the joint that it is fixed to.
    pub(crate) fn origin(&self, joint: usize) -> usize {
        let origin = self.origins[joint];
        origin.checked_sub(self.from.skeleton().len()).map_or(origin, |index| self.added[index].0)
    }

    /// The joints of the new hierarchy that the old one lacks.
    pub(crate) fn added(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.origins.len()).filter(|&joint| self.origins[joint] >= self.from.skeleton().len())
    }

    pub(crate) fn moved(&self) -> &[usize] {
        &self.moved
    }

    /// One value for each joint, in the new order. Added joints get the default.
    pub(crate) fn reordered<T: Clone + Default>(&self, values: &[T]) -> Vec<T> {
        self.origins.iter().map(|&origin| values.get(origin).cloned().unwrap_or_default()).collect()
    }

    /// Does not allocate if `models`, a working buffer, has room for every joint. Scales stay the rest's.
    pub(crate) fn write_pose(&self, from: &[Transform], models: &mut Vec<Mat4>, to: &mut [Transform]) {
        self.from.skeleton().forward_kinematics(Mat4::IDENTITY, models, |joint, _| from[joint].to_matrix());
        push_added(&self.added, models);
        for ((local, &origin), rest) in to.iter_mut().zip(&self.origins).zip(self.to.locals()) {
            *local = *from.get(origin).unwrap_or(rest);
        }
        for &joint in &self.moved {
            let parent = self.to.skeleton().parent(joint).map(|parent| self.origins[parent]);
            to[joint] =
                Transform { scale: self.to.locals()[joint].scale, ..under(models, parent, self.origins[joint]) };
        }
    }

    pub(crate) fn pose(&self, from: &[Transform]) -> Vec<Transform> {
        let mut to = self.to.locals().to_vec();
        self.write_pose(from, &mut Vec::new(), &mut to);
        to
    }

    /// Converts a clip. Reparented joints get a key at every frame; the others keep their tracks.
    pub(crate) fn clip(&self, clip: &Clip) -> Result<Clip> {
        if self.moved.is_empty() {
            return clip.with_tracks(self.to.clone(), self.reordered(clip.tracks()));
        }
        let (frames, mut models, mut pose) = (clip.frame_count(), Vec::new(), self.to.locals().to_vec());
        let mut keys = vec![(Vec::new(), Vec::new()); self.moved.len()];
        for frame in 0..frames {
            self.write_pose(&clip.locals_at(clip.frame_seconds(frame)), &mut models, &mut pose);
            for (&joint, (translations, rotations)) in self.moved.iter().zip(&mut keys) {
                translations.push(pose[joint].translation);
                rotations.push(pose[joint].rotation);
            }
        }
        // A rate that was rounded to a usual one would not end on the clip's last frame.
        let is_exact = frames == 1 || (frames - 1) as f64 / clip.rate() == clip.duration_seconds();
        let rate = if is_exact { clip.rate() } else { clip.frame_seconds(1).recip() };
        let mut tracks = self.reordered(clip.tracks());
        for (&joint, (translations, mut rotations)) in self.moved.iter().zip(keys) {
            make_signs_continuous(&mut rotations);
            tracks[joint] = JointTracks {
                translation: Some(Track::even(rate, translations)),
                rotation: Some(Track::even(rate, rotations)),
                scale: None,
            };
        }
        clip.with_tracks(self.to.clone(), tracks)
    }
}

fn push_added(added: &[(usize, Transform)], models: &mut Vec<Mat4>) {
    added.iter().for_each(|(parent, local)| models.push(models[*parent] * local.to_matrix()));
}

/// A joint's transform in the space of any other.
fn under(models: &[Mat4], parent: Option<usize>, joint: usize) -> Transform {
    Transform::from_matrix(parent.map_or(models[joint], |parent| models[parent].inverse() * models[joint]))
}

fn inverted(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
    places
}
