//! Robots at either end of a retarget. Both go through the robot's stand-in.

use std::borrow::Cow;
use std::ops::Range;

use super::pipeline::ClipJob;
use crate::analysis::{Feet, Height, SourceAnalysis, Trajectories, vertical_scale};
use crate::constraints::robot::{OnStandIn, RobotFinish};
use crate::error::{Error, Result};
use crate::formats::{Asset, Document};
use crate::math::slerp;
use crate::model::{Clip, Contacts, RestPose, Rigid, RobotMotion};
use crate::plan::{CompiledPlan, Config, RobotTarget};
use crate::program::{Frames, Job, Poses};
use crate::rig::robot::{Robot, StandIn};
use crate::settings::ops::FootPlanting;
use crate::settings::{RobotSettings, Settings};

/// What a clip for a robot keeps beside its job.
#[derive(Debug)]
pub(crate) struct OnRobot {
    /// The transfer onto the stand-in, which has the source's motion.
    pub(crate) transfer: Job,
    finish: RobotFinish,
    /// The result, if it is the source's own motion.
    copied: Option<RobotMotion>,
}

/// A clip's job for a robot, in place of its transfer onto the stand-in.
pub(super) struct RobotJob {
    pub(super) job: Job,
    pub(super) on_robot: OnRobot,
    pub(super) contacts: Contacts,
    pub(super) notes: Vec<String>,
}

impl RobotTarget {
    /// Whether a rest pose is this robot's zero pose.
    fn is(&self, rest: &RestPose) -> bool {
        self.robot.articulation.rest.fingerprint() == rest.fingerprint()
    }

    /// `transfer` has the untrimmed frames. The result's are `kept`, which are `own` among those.
    pub(super) fn job(
        &self,
        transfer: &Job,
        (analysis, plan, config): (&SourceAnalysis, &CompiledPlan, &Config),
        height: &Height,
        (whole, kept, own): (&Frames, Frames, Range<usize>),
    ) -> Result<RobotJob> {
        let reference = &analysis.reference;
        let (Ok(humanoid), Some(source), Some(target)) =
            (&reference.humanoid, &reference.definition, &config.character.definition)
        else {
            return Err(Error::mismatch("the source is not a humanoid, and a robot follows only one that is"));
        };
        let paths = Trajectories::new(transfer, reference, &config.character, plan);
        let is_sane = |joint: usize| paths.target(joint).positions.iter().all(|position| position.length() < 1e6);
        if !is_sane(self.stand_in.pelvis) {
            return Err(Error::unsupported("the clip's positions are too large to work with"));
        }
        let feet = Feet::new(&paths, (source, target), &plan.legs, analysis, &FootPlanting::default(), whole, height);
        let mut grounds = match &feet.terrain {
            Some(terrain) => terrain.over_floor(height.source_floor / source.units_per_cm()),
            None => vec![vec![0.0; paths.len()]; 2],
        };
        grounds.iter_mut().flatten().for_each(|height| *height *= source.units_per_cm() * vertical_scale(plan));
        let contacts = feet.contacts(paths.own.start + own.start..paths.own.start + own.end);
        let clip = OnStandIn { paths: &paths, feet: &feet, grounds, source: (humanoid, &plan.reference), kept: own };
        let (job, finish, notes) = clip.on_robot(&self.robot, &self.stand_in, self.solves);
        let of_robot = self.robot.warnings().into_iter().map(|warning| format!("in the target, {warning}"));
        Ok(RobotJob {
            job,
            on_robot: OnRobot { transfer: Job { frames: kept, ..transfer.clone() }, finish, copied: None },
            contacts,
            notes: of_robot.chain(feet.notes(self.solves)).chain(notes).collect(),
        })
    }
}

impl OnRobot {
    /// The clip on the robot's own skeleton, with notes on what the robot could not do.
    pub(super) fn clip(&self, name: &str, robot: &Robot, poses: &Poses) -> Result<Clip> {
        if let Some(motion) = &self.copied {
            return motion.to_clip(name, &robot.articulation);
        }
        let (motion, notes) = self.finish.motion(robot, poses);
        let mut clip = motion.to_clip(name, &robot.articulation)?;
        clip.notes = notes;
        Ok(clip)
    }
}

impl ClipJob {
    /// Where a clip is already on the target's robot, and the settings only choose its frames and format, makes its own
    /// joint values the result. That converts a CSV to a tracking NPZ.
    pub(super) fn copy_if_same_robot(&mut self, clip: Option<&Clip>, all: &Settings, config: &Config) -> Result<()> {
        let (Some(clip), Some(target), Some(on_robot)) = (clip, &config.robot, &mut self.on_robot) else {
            return Ok(());
        };
        #[rustfmt::skip]
        let changes = Settings {
            version: None, target: None, source_robot: None, clip: None, limits: None, judge: None, gates: Default::default(),
            fps: None, source_fps: None, trim: None, format: None, body_order: None, with_mesh: None, with_contacts: None,
            ..all.clone()
        };
        if changes != Settings::default() || !target.is(clip.rest()) {
            return Ok(());
        }
        let (own, Frames { count, rate, .. }) =
            (RobotMotion::of_clip(clip, &target.robot.articulation)?, self.job.frames);
        let (frames, [first, last]) = (
            own.frames().collect::<Vec<_>>(),
            self.source_seconds.map(|seconds| seconds * all.source_fps.unwrap_or(own.rate)),
        );
        let times = Frames { count, rate, first_key: first, last_key: last.min((frames.len() - 1) as f64) };
        let mut motion = RobotMotion { rate, roots: Vec::new(), values: Vec::new() };
        for (key, share) in (0..count).map(|frame| times.locate(frame)) {
            let [(from, before), (to, after)] = [key, key + 1].map(|key| frames[key.min(frames.len() - 1)]);
            motion
                .roots
                .push(Rigid::new(slerp(from.rotation, to.rotation, share), from.point().lerp(to.point(), share)));
            motion.values.extend(before.iter().zip(after).map(|(before, after)| before + (after - before) * share));
        }
        (on_robot.copied, self.job.solve) = (Some(motion), None);
        self.notes = vec![
            "the clip is already on this robot, so its joint values are kept as they are; the setting `route = \"whole-body\"` solves it again".to_owned(),
        ];
        Ok(())
    }
}

/// A source as an ordinary humanoid's file with at most one clip. `None` unless it is a robot.
pub(super) fn stood_in_for(asset: &Asset, clip: Option<&Clip>, config: &Config) -> Result<Option<Asset>> {
    let Some(articulation) = &asset.rig.articulation else { return Ok(None) };
    // What a profile says of the target holds for a source that is the same robot.
    let robot = match config.robot.as_ref().filter(|target| target.is(asset.rest())) {
        Some(target) => Cow::Borrowed(&target.robot),
        None => Cow::Owned(Robot::new(articulation, &RobotSettings::default())?),
    };
    let stand_in = StandIn::new(&robot)?;
    let convert = |clip: &Clip| {
        let motion = RobotMotion::of_clip(clip, articulation)?;
        let frames: Vec<_> = motion.frames().flat_map(|(root, values)| stand_in.pose(&robot, root, values)).collect();
        let posed = Clip::from_frames(clip.name(), &stand_in.rig.nodes, motion.rate, &frames)?;
        clip.with_tracks(stand_in.rig.nodes.clone(), posed.tracks().to_vec())
    };
    let clips = clip.map(convert).transpose()?.into_iter().collect();
    Ok(Some(Asset::new(&asset.path, stand_in.rig.clone(), clips, Document::Plain(None))))
}
