//! Root motion: separates a clip's travel over the ground from its bob and sway.

use glam::{Quat, Vec3};

use crate::analysis::Trajectories;
use crate::plan::{Character, GoalKind};
use crate::program::Goal;
use crate::rig::Effector;
use crate::signal::smoothed_path;

/// The smoothing spans about one stride either way, so that sway from step to step is not travel.
const PATH_SECONDS: f32 = 0.5;
const HEIGHT_SECONDS: f32 = 0.1;

/// An extracted root follows the `pelvis` over the ground, and if asked in heading and in height.
pub(crate) fn goals(
    paths: &Trajectories,
    kind: GoalKind,
    character: &Character,
    pelvis: usize,
    [heading, height]: [bool; 2],
) -> Vec<Goal> {
    let (track, rest) = (paths.target(pelvis), character.rest.models[pelvis]);
    let ground: Vec<Vec3> = track.iter().map(|model| (model.point() - rest.point()).with_y(0.0)).collect();
    // If the clip loops, the motion that stays on the pelvis must loop too.
    let sway: Vec<Vec3> =
        ground.iter().zip(smoothed_path(&ground, paths.frames(PATH_SECONDS))).map(|(at, path)| at - path).collect();
    let path = paths.within(&ground).iter().zip(paths.closed(&sway)).map(|(at, sway)| at - sway);
    if kind == GoalKind::Strip {
        return path.map(|travel| Goal { position: -travel, ..Goal::IDENTITY }).collect();
    }

    let mut goals: Vec<Goal> = path.map(|position| Goal { position, ..Goal::IDENTITY }).collect();
    if heading {
        let mut heading = 0.0_f32;
        // The hips' twist about the vertical stays defined when the body bends over or lies down.
        let headings = track.iter().map(|model| {
            let rotation = model.rotation * rest.rotation.conjugate();
            let step = 2.0 * rotation.y.atan2(rotation.w) - heading;
            heading += step - std::f32::consts::TAU * (step / std::f32::consts::TAU).round();
            heading
        });
        let headings = smoothed_path(&headings.collect::<Vec<f32>>(), paths.frames(PATH_SECONDS));
        goals
            .iter_mut()
            .zip(paths.within(&headings))
            .for_each(|(goal, heading)| goal.rotation = Quat::from_rotation_y(*heading));
    }
    if height {
        let rise = |frame: usize| {
            let heights = |foot: &Effector| foot.sole_joints().map(|joint| paths.target_at(joint, frame).y);
            let feet = character.definition.iter().flat_map(|rig| &rig.feet);
            let soles = feet.map(|foot| foot.sole_rise(&character.rest, heights(foot)));
            soles.reduce(f32::min).unwrap_or(track[frame].position.y - rest.position.y)
        };
        let heights = smoothed_path(&(0..paths.len()).map(rise).collect::<Vec<f32>>(), paths.frames(HEIGHT_SECONDS));
        goals.iter_mut().zip(paths.within(&heights)).for_each(|(goal, height)| goal.position.y = *height);
    }
    goals
}
