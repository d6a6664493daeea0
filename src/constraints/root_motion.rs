//! Root motion: separates a clip's travel over the ground from its bob and sway, and puts its start at the origin.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};

use crate::analysis::{RootJoint, SourceAnalysis, SourceTravel, Trajectories, source_model};
use crate::cpu::{Watched, models};
use crate::error::{Error, Result};
use crate::kernels::FrameBuffers;
use crate::model::Rigid;
use crate::plan::{CompiledPlan, Config, GoalKind};
use crate::program::{Goal, Job};
use crate::rig::Effector;
use crate::settings::{RootMotion, RootPath};
use crate::signal::smoothed_path;

/// The smoothing spans about one stride either way, so that sway from step to step is not travel.
const PATH_SECONDS: f32 = 0.5;
const HEIGHT_SECONDS: f32 = 0.1;
/// A clip in place that ends turned by less than this has only shifted its hips.
const LEAST_TURN_DEGREES: f32 = 20.0;

/// Where a clip's root path comes from.
#[derive(Clone, Copy, Debug)]
enum Origin {
    Authored(RootJoint),
    /// From the body. `None` if that was asked for, so that nothing is left alone.
    Derived(Option<SourceTravel>),
}

/// One clip's root.
pub(crate) struct Root<'a> {
    origin: Origin,
    /// The target's joint that travels.
    pelvis: usize,
    /// The first of the job's frames that the result keeps.
    first_frame: usize,
    analysis: &'a SourceAnalysis,
    plan: &'a CompiledPlan,
    config: &'a Config,
}

impl<'a> Root<'a> {
    /// `None` unless the settings ask for something that needs one.
    pub(crate) fn new(
        analysis: &'a SourceAnalysis,
        plan: &'a CompiledPlan,
        config: &'a Config,
        first_frame: usize,
    ) -> Result<Option<Self>> {
        let options = &config.options;
        if options.root_motion.unwrap_or_default() == RootMotion::Keep && options.start_at_origin != Some(true) {
            return Ok(None);
        }
        let Some((pelvis, mapping)) = plan.root_joint.and_then(|joint| Some((joint, plan.mappings[joint]?))) else {
            return Err(Error::settings("`start_at_origin` needs a joint that translates").with_flag("start_at_origin"));
        };
        let source_pelvis = analysis.reference.definition.as_ref().map_or(mapping.source, |rig| rig.root);
        let travel = SourceTravel::new(analysis, source_pelvis);
        let origin = match (options.root_path.unwrap_or_default(), travel.root) {
            (RootPath::Derived, _) => Origin::Derived(None),
            (RootPath::Authored, Some(root)) => Origin::Authored(root),
            (RootPath::Authored, None) => {
                return Err(Error::mismatch(format!(
                    "`root_path = \"authored\"` needs a joint on the floor above `{}`, and the source has none",
                    analysis.reference.skeleton.name(source_pelvis)
                ))
                .with_flag("root_path"));
            }
            (RootPath::Auto, Some(root)) if root.carries_body => Origin::Authored(root),
            (RootPath::Auto, _) => Origin::Derived(Some(travel)),
        };
        Ok(Some(Self { origin, pelvis, first_frame, analysis, plan, config }))
    }

    /// What was decided, where the settings left it open.
    pub(crate) fn note(&self) -> Option<String> {
        let options = &self.config.options;
        let name = |root: RootJoint| self.analysis.reference.skeleton.name(root.joint);
        let moves_root = options.root_motion.unwrap_or_default() != RootMotion::Keep;
        let decided = match self.origin {
            Origin::Authored(root) if options.root_path != Some(RootPath::Authored) => {
                format!("the source's own root, `{}`, says where the clip is and how it travels", name(root))
            }
            Origin::Derived(Some(travel)) if moves_root && travel.is_in_place => {
                "the clip is already in place, so it has no travel to take".to_owned()
            }
            Origin::Derived(Some(SourceTravel { root: Some(root), .. })) => {
                return Some(format!(
                    "the body does not go with the source's `{}`, so the root follows the body; \
                     the setting `root_path = \"authored\"` copies that joint",
                    name(root)
                ));
            }
            _ => return None,
        };
        Some(format!("{decided}; the setting `root_path = \"derived\"` follows the body instead"))
    }

    /// If that is asked for, turns and moves the clip's world so that its first frame is at the origin, facing +Z.
    pub(crate) fn place(&self, job: &mut Job) {
        if self.config.options.start_at_origin != Some(true) {
            return;
        }
        let start = |job: &Job| match self.origin {
            Origin::Authored(root) => self.authored(root, job, self.first_frame),
            Origin::Derived(_) => {
                let mut frame = FrameBuffers::new(&job.program);
                frame.sample(&job.program, &job.motion, job.frames.locate(self.first_frame));
                frame.transfer(&job.program, &job.placement);
                self.moved_from_rest(self.pelvis, frame.target_models[self.node(self.pelvis)])
            }
        };
        let turn = Quat::from_rotation_y(-facing(start(job).rotation));
        job.placement.source_rotation = (turn * job.placement.source_rotation).normalize();
        let offset = start(job).point().with_y(0.0);
        job.placement.root_offset -= offset;
    }

    /// The goal of this kind in each of the job's frames.
    pub(crate) fn goals(&self, paths: &Trajectories, kind: GoalKind) -> Vec<Goal> {
        let path = self.path(paths);
        if kind == GoalKind::Strip {
            return path.iter().map(|root| Goal { position: -root.point().with_y(0.0), ..Goal::IDENTITY }).collect();
        }
        let root = self.config.character.root_above(self.pelvis).unwrap_or(self.pelvis);
        let prop = if let GoalKind::Hold(joint) = kind { joint } else { root };
        let [roots, props] = [root, prop].map(|joint| {
            let [_, mut tracks] = models(&paths.job, [&[], &[Watched::wholly(self.node(joint))]]);
            tracks.swap_remove(0)
        });
        let goal = |((wanted, root_model), prop): ((&Rigid, Rigid), Rigid)| {
            // A root that is paired by name has moved already.
            let moved = self.moved_from_rest(root, root_model);
            let (rotation, position) = (wanted.rotation * moved.rotation.conjugate(), wanted.point() - moved.point());
            let arm = prop.point() - root_model.point();
            match kind {
                GoalKind::Hold(_) => {
                    Goal { rotation: rotation.conjugate(), position: arm - rotation * arm - position, ..Goal::IDENTITY }
                }
                _ => Goal { rotation, position, ..Goal::IDENTITY },
            }
        };
        path.iter().zip(roots.iter()).zip(props.iter()).map(goal).collect()
    }

    /// The root's turn and move from its rest, in each frame.
    fn path(&self, paths: &Trajectories) -> Vec<Rigid> {
        let options = &self.config.options;
        let Origin::Authored(root) = self.origin else { return self.derived(paths) };
        let kept = |frame: usize| {
            let authored = self.authored(root, &paths.job, frame);
            let heading = if options.root_heading == Some(false) { 0.0 } else { twist(authored.rotation) };
            let height = if options.root_height == Some(false) { 0.0 } else { authored.position.y };
            Rigid::new(Quat::from_rotation_y(heading), authored.point().with_y(height))
        };
        (0..paths.own.len()).map(kept).collect()
    }

    /// The source's root in one frame, from its rest, at the target's size.
    fn authored(&self, root: RootJoint, job: &Job, frame: usize) -> Rigid {
        let (reference, placement) = (&self.analysis.reference, job.placement);
        let key = job.frames.locate(frame);
        let model = source_model(&reference.skeleton, &job.motion, placement.source_rotation, root.joint, key);
        let scale = job.program.translations.first().map_or(Vec3::ONE, |translation| translation.scale);
        Rigid::new(
            model.rotation * reference.pose.rotation(root.joint).conjugate(),
            scale * (model.point() - root.home) + placement.root_offset.with_y(0.0),
        )
    }

    /// A root that follows the pelvis over the ground, and if asked in heading and in height.
    fn derived(&self, paths: &Trajectories) -> Vec<Rigid> {
        let (options, count) = (&self.config.options, paths.own.len());
        let travel = if let Origin::Derived(travel) = self.origin { travel } else { None };
        let is_in_place = travel.is_some_and(|travel| travel.is_in_place);
        let is_placed = options.start_at_origin == Some(true);
        let is_home = travel.is_some_and(|travel| travel.starts_at_home && (is_in_place || self.analysis.is_authored));

        let mut ground = self.smoothed_ground(paths);
        if is_in_place {
            ground = vec![ground[0]; count];
        }
        // An animator's hips may start off the origin. That is part of the pose, and stays on the pelvis.
        let start = match (is_placed, is_home) {
            (true, _) => ground[self.first_frame],
            (_, true) => ground[0],
            _ => Vec3::ZERO,
        };

        let turns = options.root_heading == Some(true);
        let mut headings = if turns { self.smoothed_headings(paths) } else { vec![0.0; count] };
        if is_in_place && (headings[count - 1] - headings[0]).abs() < LEAST_TURN_DEGREES.to_radians() {
            headings.fill(0.0);
        }
        let start_heading = match (is_placed, is_in_place) {
            (true, _) => headings[self.first_frame],
            (_, true) => headings[0],
            _ => 0.0,
        };

        let heights = if options.root_height == Some(true) { self.smoothed_heights(paths) } else { vec![0.0; count] };
        let root = |frame: usize| {
            let rotation = Quat::from_rotation_y(headings[frame] - start_heading);
            Rigid::new(rotation, (ground[frame] - start).with_y(heights[frame]))
        };
        (0..count).map(root).collect()
    }

    fn smoothed_ground(&self, paths: &Trajectories) -> Vec<Vec3> {
        let moved = |model: Rigid| self.moved_from_rest(self.pelvis, model).point().with_y(0.0);
        let ground: Vec<Vec3> = paths.target(self.pelvis).iter().map(moved).collect();
        // If the clip loops, the motion that stays on the pelvis must loop too.
        let sway: Vec<Vec3> =
            ground.iter().zip(smoothed_path(&ground, paths.frames(PATH_SECONDS))).map(|(at, path)| at - path).collect();
        paths.within(&ground).iter().zip(&*paths.closed(&sway)).map(|(at, sway)| at - sway).collect()
    }

    fn smoothed_headings(&self, paths: &Trajectories) -> Vec<f32> {
        let mut heading = 0.0_f32;
        let headings = paths.target(self.pelvis).iter().map(|model| {
            let step = twist(self.moved_from_rest(self.pelvis, model).rotation) - heading;
            heading += step - TAU * (step / TAU).round();
            heading
        });
        paths.within(&smoothed_path(&headings.collect::<Vec<f32>>(), paths.frames(PATH_SECONDS))).to_vec()
    }

    fn smoothed_heights(&self, paths: &Trajectories) -> Vec<f32> {
        let character = &self.config.character;
        let rise = |frame: usize| {
            let heights = |foot: &Effector| foot.sole_joints().map(|joint| paths.target_at(joint, frame).y);
            let feet = character.definition.iter().flat_map(|rig| &rig.feet);
            let soles = feet.map(|foot| foot.sole_rise(&character.rest, heights(foot)));
            soles.reduce(f32::min).unwrap_or(paths.target_at(self.pelvis, frame).y - character.rest.at(self.pelvis).y)
        };
        let rises: Vec<f32> = (0..paths.len()).map(rise).collect();
        paths.within(&smoothed_path(&rises, paths.frames(HEIGHT_SECONDS))).to_vec()
    }

    /// A target joint's turn and move from its rest, in canonical space.
    fn moved_from_rest(&self, joint: usize, model: Rigid) -> Rigid {
        let rest = self.config.character.rest.models[joint];
        Rigid::new(model.rotation * rest.rotation.conjugate(), model.point() - rest.point())
    }

    fn node(&self, joint: usize) -> usize {
        self.plan.program.target_node(joint).unwrap_or_default()
    }
}

/// The radians of a turn that are about the vertical. They stay defined when a body bends over or lies down.
fn twist(rotation: Quat) -> f32 {
    2.0 * rotation.y.atan2(rotation.w)
}

/// The heading of hips that are turned so, by the line between them unless they lie on their side.
fn facing(rotation: Quat) -> f32 {
    let left = rotation * Vec3::X;
    if left.y.abs() < 0.85 { (-left.z).atan2(left.x) } else { twist(rotation) }
}
