//! The vertices that are tested, in small clusters with a bounding sphere that holds in any pose.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec3, Vec3A};

const MOST_SAMPLES: usize = 32;

/// A vertex in the rest pose, in centimetres.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SampleVertex {
    pub(crate) position: Vec3,
    /// A bit for each collider that it is tested against.
    pub(crate) colliders: u32,
    /// The joints that skin it, heaviest first.
    pub(crate) joints: [u32; 4],
    pub(crate) weights: [f32; 4],
}

impl SampleVertex {
    /// `skinning` takes the rest pose's space to the posed one, for each joint.
    #[inline]
    pub(crate) fn skinned(&self, skinning: &[Affine3A]) -> Vec3A {
        let weighted = |slot: usize| {
            skinning[self.joints[slot] as usize].transform_point3a(self.position.into()) * self.weights[slot]
        };
        let two = weighted(0) + weighted(1);
        if self.weights[2] > 0.0 { two + weighted(2) + weighted(3) } else { two }
    }
}

/// A joint, with the most weight that any sample of a cluster gives it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SkinWeight {
    pub(crate) joint: u32,
    pub(crate) weight: f32,
}

/// Nearby samples of one part that mostly follow one joint.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Cluster {
    pub(crate) centre: Vec3,
    pub(crate) radius: f32,
    /// Its range in the list of all sample vertices.
    pub(crate) samples: [u32; 2],
    /// Its range in the list of skin weights, which are of the other joints that move it.
    pub(crate) skin_weights: [u32; 2],
    pub(crate) joint: u32,
    pub(crate) part: u32,
    /// A bit for each collider that any of its samples is tested against.
    pub(crate) colliders: u32,
    pub(crate) padding: u32,
}

pub(super) fn range([from, to]: [u32; 2]) -> Range<usize> {
    from as usize..to as usize
}

/// Splits samples that share a part and a joint in half, repeatedly, until each group is small.
pub(super) fn split(
    group: &mut [SampleVertex],
    first: usize,
    part: usize,
    clusters: &mut Vec<Cluster>,
    skin_weights: &mut Vec<SkinWeight>,
) {
    let positions = || group.iter().map(|sample| sample.position);
    let (low, high) = (positions().fold(Vec3::MAX, Vec3::min), positions().fold(Vec3::MIN, Vec3::max));
    if group.len() > MOST_SAMPLES {
        let (axis, half) = ((high - low).max_position(), group.len() / 2);
        group.select_nth_unstable_by(half, |a, b| a.position[axis].total_cmp(&b.position[axis]));
        let (near, far) = group.split_at_mut(half);
        split(near, first, part, clusters, skin_weights);
        return split(far, first + half, part, clusters, skin_weights);
    }
    let (centre, own, first_weight) = (low.midpoint(high), group[0].joints[0], skin_weights.len());
    let all = group.iter().flat_map(|sample| sample.joints.into_iter().zip(sample.weights));
    for (joint, weight) in all.filter(|&(joint, weight)| joint != own && weight > 0.0) {
        match skin_weights[first_weight..].iter_mut().find(|known| known.joint == joint) {
            Some(known) => known.weight = known.weight.max(weight),
            None => skin_weights.push(SkinWeight { joint, weight }),
        }
    }
    clusters.push(Cluster {
        centre,
        // Pad the radius, so that rounding never culls a sample.
        radius: positions().map(|position| position.distance(centre)).fold(0.0, f32::max) + 0.01,
        samples: [first as u32, (first + group.len()) as u32],
        skin_weights: [first_weight as u32, skin_weights.len() as u32],
        joint: own,
        part: part as u32,
        colliders: group.iter().fold(0, |colliders, sample| colliders | sample.colliders),
        padding: 0,
    });
}
