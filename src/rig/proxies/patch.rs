//! The vertices that are tested, in small groups with a bound that holds in any pose.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec3, Vec3A};

const MOST_PROBES: usize = 32;

/// A vertex in the rest pose, in centimetres.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Probe {
    pub(crate) position: Vec3,
    /// A bit for each loft that it is tested against.
    pub(crate) lofts: u32,
    /// Heaviest first.
    pub(crate) joints: [u32; 4],
    pub(crate) weights: [f32; 4],
}

impl Probe {
    /// `moves` takes the rest pose's space to the posed one, for each joint.
    #[inline]
    pub(crate) fn skinned(&self, moves: &[Affine3A]) -> Vec3A {
        let pull = |slot: usize| {
            moves[self.joints[slot] as usize].transform_point3a(self.position.into()) * self.weights[slot]
        };
        let two = pull(0) + pull(1);
        if self.weights[2] > 0.0 { two + pull(2) + pull(3) } else { two }
    }
}

/// A joint, with the most weight that any probe of a patch gives it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Pull {
    pub(crate) joint: u32,
    pub(crate) weight: f32,
}

/// Nearby probes of one part that mostly follow one joint.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Patch {
    pub(crate) centre: Vec3,
    pub(crate) radius: f32,
    /// From, and up to.
    pub(crate) probes: [u32; 2],
    /// The other joints that move them.
    pub(crate) pulls: [u32; 2],
    pub(crate) joint: u32,
    pub(crate) part: u32,
    /// Those of all its probes.
    pub(crate) lofts: u32,
    pub(crate) padding: u32,
}

pub(super) fn range([from, to]: [u32; 2]) -> Range<usize> {
    from as usize..to as usize
}

/// Halves probes that share a part and a joint until each group is small.
pub(super) fn split(group: &mut [Probe], first: usize, part: usize, patches: &mut Vec<Patch>, pulls: &mut Vec<Pull>) {
    let positions = || group.iter().map(|probe| probe.position);
    let (low, high) = (positions().fold(Vec3::MAX, Vec3::min), positions().fold(Vec3::MIN, Vec3::max));
    if group.len() > MOST_PROBES {
        let (axis, half) = ((high - low).max_position(), group.len() / 2);
        group.select_nth_unstable_by(half, |a, b| a.position[axis].total_cmp(&b.position[axis]));
        let (near, far) = group.split_at_mut(half);
        split(near, first, part, patches, pulls);
        return split(far, first + half, part, patches, pulls);
    }
    let (centre, own, first_pull) = (low.midpoint(high), group[0].joints[0], pulls.len());
    let all = group.iter().flat_map(|probe| probe.joints.into_iter().zip(probe.weights));
    for (joint, weight) in all.filter(|&(joint, weight)| joint != own && weight > 0.0) {
        match pulls[first_pull..].iter_mut().find(|pull| pull.joint == joint) {
            Some(pull) => pull.weight = pull.weight.max(weight),
            None => pulls.push(Pull { joint, weight }),
        }
    }
    patches.push(Patch {
        centre,
        // A little more, so that rounding never culls a probe.
        radius: positions().map(|position| position.distance(centre)).fold(0.0, f32::max) + 0.01,
        probes: [first as u32, (first + group.len()) as u32],
        pulls: [first_pull as u32, pulls.len() as u32],
        joint: own,
        part: part as u32,
        lofts: group.iter().fold(0, |lofts, probe| lofts | probe.lofts),
        padding: 0,
    });
}
