//! The plan for one source skeleton: its joint map, its aligned reference, and the program that follows.

use std::sync::Arc;

use glam::Vec3;

use super::bodies::moved_joints;
use super::check::check_map;
use super::compile::{Compiler, Mapping, Side};
use super::creature::{LegPairs, TailCarriage, bodies, is_spread, leg_count_note, shared_rest};
use super::ops::{Ops, pins};
use super::pairing::size_ratio;
use super::rules::{JointMappings, check_limbs, default_pose, joint_map};
use super::sockets::carry_sockets;
use super::{Config, Retargeter, WholeBodyPlan};
use crate::error::Result;
use crate::model::{InheritedScale, Rigid, RigidPose, Skeleton};
use crate::program::{Output, Program};
use crate::rig::{HumanoidMap, RigDefinition, aligned};
use crate::settings::ops::RetargetOp;

/// All that a plan needs to know of a source. Clips with equal references share a plan.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reference {
    pub(crate) skeleton: Skeleton,
    /// The humanoid map, or why the rig is not a humanoid.
    pub(crate) humanoid: Result<HumanoidMap, String>,
    /// Its chains and effectors, if it is a humanoid or a creature.
    pub(crate) definition: Option<RigDefinition>,
    /// The pose that motion is measured from, in canonical space.
    pub(crate) pose: RigidPose,
    pub(crate) scales: Vec<InheritedScale>,
    /// Whether each joint rotates during the clip.
    pub(crate) moves: Vec<bool>,
    /// Whether each joint ever differs from the reference.
    pub(crate) is_posed: Vec<bool>,
    /// Whether each joint is a socket that ever leaves its place.
    pub(crate) moved_sockets: Vec<bool>,
    pub(crate) is_mirrored: bool,
    /// Whether `pose` is only the mean of a creature's motion.
    pub(crate) is_averaged: bool,
}

impl Reference {
    /// The joints whose trajectories are analysed. Touches are found from the trunk and the fingers too.
    pub(crate) fn watched_joints(&self, for_touches: bool) -> Vec<usize> {
        let Some(rig) = &self.definition else { return Vec::new() };
        let ends = rig
            .chains
            .iter()
            .filter(|_| for_touches)
            .flat_map(|chain| [chain.joints[0], chain.joints[chain.joints.len() - 1]]);
        let axial = rig.axial_joints().filter(|_| self.humanoid.is_err());
        let mut joints: Vec<usize> = rig.landmarks().chain(ends).chain(axial).collect();
        joints.sort_unstable();
        joints.dedup();
        joints
    }
}

/// What a goal of the program stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GoalKind {
    /// The lowering of the pelvis, so that the limbs can reach.
    Drop,
    /// An effector, by its index in the rig definition.
    Limb(usize),
    Toe(usize),
    /// A target joint of a creature's leg, neck or tail, which is bent joint by joint.
    Bend(usize),
    /// Root motion that is removed, so that the clip plays in place.
    Strip,
    /// Root motion that is moved from the pelvis to the root joint.
    Extract,
    /// A prop under an extracted root, by its joint, which stays where it was as the body does.
    Hold(usize),
    /// A body joint that follows another, like a parent constraint but with no stretch.
    Pin(Follow),
    /// A correction that the whole-body solver finds.
    Solved,
}

/// Holds the target node `node` at `offset` in the space of the node `to`, blended in by `weight`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Follow {
    pub(crate) node: u32,
    pub(crate) to: u32,
    pub(crate) offset: Rigid,
    pub(crate) weight: f32,
}

#[derive(Debug)]
pub(crate) struct CompiledPlan {
    pub(crate) program: Arc<Program>,
    pub(crate) output: Output,
    pub(crate) goals: Vec<GoalKind>,
    pub(crate) whole_body: Option<WholeBodyPlan>,
    /// One for each target joint.
    pub(crate) mappings: Vec<Option<Mapping>>,
    /// Target joints, each with the target joint that it follows.
    pub(crate) pins: Vec<(usize, usize)>,
    /// Target joints that hold a hand pose.
    pub(crate) filled: Vec<usize>,
    /// The source's reference as it was aligned, in canonical space.
    pub(crate) reference: RigidPose,
    /// The translation scale: target units for each source unit.
    pub(crate) scale: f32,
    pub(crate) legs: LegPairs,
    /// Already applied to `reference`, and still to be applied to the source's poses.
    pub(crate) tail: Option<TailCarriage>,
    /// Whether the two rigs were paired chain by chain, as creatures are.
    pub(crate) is_by_chains: bool,
    pub(crate) is_aligned: bool,
    /// Whether the source's trunk and fingers are watched too, for what they touch.
    pub(crate) watches_touches: bool,
    /// Whether goals are made for two-bone limbs at most, which needs the trajectories of few joints.
    pub(crate) watches_limbs_alone: bool,
    /// The target joint that travels through the world.
    pub(crate) root_joint: Option<usize>,
    pub(crate) warnings: Vec<String>,
}

impl CompiledPlan {
    /// Whether a target joint is in a chain that is bent joint by joint.
    pub(crate) fn bends(&self, joint: usize) -> bool {
        self.goals.contains(&GoalKind::Bend(joint))
    }

    /// Whether a run of target joints follows a chain of another shape, as the plan chose by itself.
    pub(crate) fn is_spread(&self, joints: &[usize]) -> bool {
        self.is_by_chains && is_spread(&self.mappings, joints)
    }

    pub(crate) fn new(source: &Reference, config: &Config) -> Result<Self> {
        let (character, stack) = (&config.character, config.retargeter.as_ref());
        let humanoids = source.humanoid.as_ref().ok().zip(character.humanoid.as_ref().ok());
        let mut reference = match humanoids.filter(|_| config.aligns()) {
            Some((from, to)) => aligned(&source.skeleton, (from, &source.pose), (to, &character.rest)),
            None => shared_rest(source, character).filter(|_| config.aligns()).unwrap_or_else(|| source.pose.clone()),
        };
        let JointMappings { mut mappings, offsets, is_by_chains } = joint_map(source, &reference, config)?;
        let mut warnings = check_limbs(character, config, &mappings)?;
        let bodies = bodies(source, &reference, character);
        warnings.extend(match bodies.filter(|_| is_by_chains) {
            Some((from, to)) => leg_count_note(from.rig, to.rig),
            None => check_map(source, config, &mappings)?,
        });
        let (default_locals, filled) = default_pose(source, config, &offsets, &mut mappings)?;

        let definitions = source.definition.as_ref().zip(character.definition.as_ref());
        let legs = bodies.map_or_else(LegPairs::default, |(from, to)| match humanoids {
            Some(_) => LegPairs::in_order(from, to),
            None => LegPairs::of(from, to, &mappings),
        });
        let tail = bodies
            .filter(|_| is_by_chains && config.aligns())
            .and_then(|(from, to)| TailCarriage::of(from, to, &mappings));
        if let Some(TailCarriage { joint, rotation }) = tail {
            reference.locals[joint].rotation = rotation * reference.locals[joint].rotation;
            reference = RigidPose::new(&source.skeleton, reference.locals);
        }
        let by_bones = || size_ratio(&reference, (character.skeleton(), &character.rest), &mappings);
        let scale = config.options.scale.or(legs.scale).or_else(by_bones).unwrap_or(1.0);
        let motion =
            stack.map(|stack| stack.pelvis_motion().map_or([0.0; 2], |op| [op.horizontal_scale, op.vertical_scale]));
        let [horizontal, vertical] = motion.unwrap_or([1.0; 2]);

        let translates = |joint: &usize| mappings[*joint].is_some_and(|mapping| mapping.translation.is_some());
        let root_joint =
            definitions.map(|(_, to)| to.root).filter(translates).or_else(|| (0..mappings.len()).rfind(translates));
        carry_sockets(source, config, &mut mappings);
        let pins = pins(config, &mappings)?;
        let pinned = pins.iter().flat_map(|pin| [pin.joint, pin.to]);
        let solver =
            stack.and_then(Retargeter::whole_body).zip(definitions.filter(|(_, to)| root_joint == Some(to.root)));
        if solver.is_none() && config.volume.is_some() {
            warnings
                .push("the whole-body solver is left out, since the two bodies' pelvises are not paired".to_owned());
        }
        let moved = solver.map(|(op, (_, rig))| moved_joints(character.skeleton(), rig, &character.rest, op.posture));
        let held =
            stack.into_iter().flat_map(Retargeter::held_names).filter_map(|name| character.skeleton().find(name));
        let pinned = pinned.chain(held).chain(moved.iter().flatten().map(|moved| moved.joint));
        let creature = character.definition.iter().filter(|_| is_by_chains);
        let pinned = pinned.chain(creature.flat_map(RigDefinition::axial_joints));
        let default = RigidPose::from_transforms(character.skeleton(), &default_locals);
        let watches_touches = solver.is_some() || config.output.lists_contacts;
        let compiler = Compiler {
            source: Side {
                skeleton: &source.skeleton,
                rest: &reference,
                scales: &source.scales,
                also: source.watched_joints(watches_touches),
            },
            target: Side {
                skeleton: character.skeleton(),
                rest: &character.rest,
                scales: &character.scales,
                also: character.definition.iter().flat_map(RigDefinition::landmarks).chain(pinned).collect(),
            },
            to_canonical: character.to_canonical(),
            default_locals: &default.locals,
            mappings: &mappings,
            offsets: &offsets,
            scale: scale * Vec3::new(horizontal, vertical, horizontal),
        };
        let mut ops = Ops { program: compiler.compile()?, goals: Vec::new(), character };
        let seed = ops.add_all(config, root_joint, &pins, moved.as_deref())?;
        let whole_body = seed.zip(moved).and_then(|(seed, moved)| {
            let target = (character, character.definition.as_ref()?, &default);
            Some(WholeBodyPlan::new(seed, moved, target, config.volume.as_ref()?, stack?))
        });
        let bends = ops.goals.iter().any(|goal| matches!(goal, GoalKind::Bend(_)));
        let follows = |op: &RetargetOp| matches!(op, RetargetOp::HandGoals(hands) if hands.follow > 0.0);
        let follows_arms = stack.is_some_and(|stack| stack.ops.iter().any(follows));
        Ok(Self {
            watches_limbs_alone: source.humanoid.is_ok()
                && !(watches_touches || is_by_chains || bends || follows_arms || config.robot.is_some()),
            whole_body,
            program: Arc::new(ops.program),
            output: Output::new(character.nodes.clone(), default_locals),
            goals: ops.goals,
            pins: pins.iter().map(|pin| (pin.joint, pin.to)).collect(),
            mappings,
            filled,
            reference,
            scale,
            legs,
            tail,
            is_by_chains,
            is_aligned: config.aligns(),
            watches_touches,
            root_joint,
            warnings,
        })
    }
}
