//! A hierarchy that holds several bodies, as a skeleton and tracks for each.

use glam::{Quat, Vec3};

use super::header;
use crate::error::Result;
use crate::formats::bodies::Hierarchy;
use crate::model::{Joint, JointKind, JointTracks, RestPose, Skeleton, Track, Transform};

/// Each performer's zero pose, with its tracks if the file has rows.
pub(super) fn split(
    header::BvhHierarchy { joints, offsets, .. }: header::BvhHierarchy,
    tracks: Option<Vec<JointTracks>>,
) -> Result<Vec<(RestPose, Option<Vec<JointTracks>>)>> {
    let parents: Vec<Option<usize>> = joints.iter().map(Joint::parent).collect();
    let mut positions: Vec<Vec3> = Vec::with_capacity(joints.len());
    for (parent, offset) in parents.iter().zip(&offsets) {
        positions.push(parent.map_or(Vec3::ZERO, |parent| positions[parent]) + *offset);
    }
    let hierarchy = Hierarchy { parents: &parents, positions, name: &|joint| joints[joint].name.clone() };
    let bodies = hierarchy.split((0..joints.len()).collect());
    let local = |joint: usize| Transform::new(offsets[joint], Quat::IDENTITY);
    if bodies.len() == 1 {
        let locals = (0..joints.len()).map(local).collect();
        return Ok(vec![(RestPose::new(Skeleton::new(joints)?, locals)?, tracks)]);
    }

    let performer = |own: &Vec<usize>| {
        let mut is_kept = vec![false; joints.len()];
        own.iter().for_each(|&joint| is_kept[joint] = true);
        for (joint, parent) in parents.iter().enumerate().rev() {
            parent.iter().for_each(|&parent| is_kept[parent] |= is_kept[joint]);
        }
        let kept: Vec<usize> = (0..joints.len()).filter(|&joint| is_kept[joint]).collect();
        let joint = |&joint: &usize| Joint {
            name: joints[joint].name.clone(),
            parent: parents[joint].and_then(|parent| kept.binary_search(&parent).ok()),
            kind: if own.binary_search(&joint).is_ok() { joints[joint].kind } else { JointKind::Container },
        };
        let skeleton = Skeleton::new(kept.iter().map(joint).collect())?;
        let rest = RestPose::new(skeleton, kept.iter().copied().map(local).collect())?;
        Ok((rest, tracks.as_deref().map(|tracks| tracks_of(&kept, tracks))))
    };
    bodies.iter().map(performer).collect()
}

/// A clip is as long as its longest track, so a performer who holds still gets one that spans the rows.
fn tracks_of(kept: &[usize], all: &[JointTracks]) -> Vec<JointTracks> {
    let mut own: Vec<JointTracks> = kept.iter().map(|&joint| all[joint].clone()).collect();
    let longest = all.iter().flat_map(JointTracks::timings).map(|timing| timing.0).max_by_key(|times| times.len());
    if let Some(timeline) = longest.cloned()
        && own[0].rotation.as_ref().is_none_or(|track| track.timeline.len() == 1)
    {
        let key = own[0].rotation.as_ref().map_or(Quat::IDENTITY, |track| track.key(0));
        own[0].rotation = Some(Track { timeline: timeline.clone(), ..Track::even(1.0, vec![key; timeline.len()]) });
    }
    own
}
