//! A bound on where joints can get to, since finite numbers can still multiply to infinity down a chain.

use glam::Vec3;

use crate::error::{Error, Result};
use crate::model::{Clip, Interpolation, RestPose, Track};

/// Squares of lengths this large still fit in an f32.
const FARTHEST: f32 = 1e15;

/// Fails if a joint's position or scale in model space, at rest or in a clip, could be too large to compute with.
pub(super) fn check_extent(rest: &RestPose, clips: &[Clip]) -> Result<()> {
    let skeleton = rest.skeleton();
    for clip in [None].into_iter().chain(clips.iter().map(Some)) {
        // Each joint's greatest distance from the origin, and its greatest scale.
        let mut bounds: Vec<(f32, f32)> = Vec::with_capacity(skeleton.len());
        for (joint, local) in rest.locals().iter().enumerate() {
            let (distance, scale) = skeleton.parent(joint).map_or((0.0, 1.0), |parent| bounds[parent]);
            let tracks = clip.map(|clip| &clip.tracks()[joint]);
            let offset = largest(tracks.and_then(|tracks| tracks.translation.as_ref()), local.translation);
            let own_scale = largest(tracks.and_then(|tracks| tracks.scale.as_ref()), local.scale);
            let (distance, scale) = (distance + scale * offset, scale * own_scale);
            if ![offset, own_scale, distance, scale].iter().all(|size| *size <= FARTHEST) {
                let (name, when) = (skeleton.name(joint), clip.map(|clip| format!(" in clip `{}`", clip.name())));
                let when = when.unwrap_or_default();
                return Err(Error::malformed(format!(
                    "joint `{name}` has a position or scale beyond {FARTHEST:e}{when}"
                )));
            }
            bounds.push((distance, scale));
        }
    }
    Ok(())
}

fn largest(track: Option<&Track<Vec3>>, rest: Vec3) -> f32 {
    let Some(track) = track else { return rest.abs().max_element() };
    let largest_of = |first: usize, step: usize| {
        track
            .values
            .iter()
            .skip(first)
            .step_by(step)
            .fold(Vec3::ZERO, |most, value| most.max(value.abs()))
            .max_element()
    };
    match track.interpolation {
        Interpolation::CubicSpline => {
            let longest_step = (1..track.timeline.len())
                .map(|key| (track.timeline.seconds(key) - track.timeline.seconds(key - 1)) as f32)
                .fold(0.0, f32::max);
            largest_of(1, 3) + (largest_of(0, 3) + largest_of(2, 3)) * longest_step / 4.0
        }
        _ => largest_of(0, 1),
    }
}
