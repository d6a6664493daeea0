//! The per-frame ops of a plan: IK, root motion and pins.

use glam::Vec3;

use super::compile::Drive;
use super::recipe::root_of;
use super::retargeter::{IkChains, Step};
use super::{Character, CueKind, Recipe};
use crate::error::{Error, Result};
use crate::program::{Op, Program, Reach};
use crate::rig::{Body, Name};
use crate::settings::RootMotion;

/// One target joint following another.
pub(super) struct Pinned {
    pub(super) joint: usize,
    pub(super) to: usize,
    weight: f32,
    keep_offset: bool,
    /// Whether the stack has it before the limbs are solved.
    is_early: bool,
}

/// Unreal's `ik_foot_*` and `ik_hand_*` joints follow the limbs that they mirror, and strays those that they lie on.
/// Then come the stack's own pins.
pub(super) fn pins(recipe: &Recipe, drives: &[Option<Drive>]) -> Result<Vec<Pinned>> {
    let (character, skeleton) = (&recipe.character, recipe.character.skeleton());
    let is_free = |joint: usize| drives[joint].is_none() && !recipe.settings.joints.contains_key(skeleton.name(joint));
    let helper = |body: &Body, joint: usize| {
        let name = Name::parse(skeleton.name(joint));
        let to = match (name.stem.as_str(), name.side) {
            ("ikfoot", Some(side)) => body.feet()[side],
            ("ikhand", Some(side)) => body.hands()[side],
            ("ikhandgun", _) => body.hands()[1],
            _ => return None,
        };
        (is_free(joint) && !skeleton.is_within(to, joint)).then_some(Pinned {
            joint,
            to,
            weight: 1.0,
            keep_offset: false,
            is_early: false,
        })
    };
    let mut pins: Vec<Pinned> = character
        .body
        .iter()
        .flat_map(|body| (0..skeleton.len()).filter_map(move |joint| helper(body, joint)))
        .collect();
    let strays = character.strays.iter().filter(|(joint, _)| is_free(*joint));
    pins.extend(strays.map(|&(joint, to)| Pinned { joint, to, weight: 1.0, keep_offset: true, is_early: false }));
    let steps = recipe.retargeter.as_ref().map_or(&[][..], |stack| &stack.ops);
    for (index, step) in steps.iter().enumerate() {
        if let Step::Pin(pin) = step {
            let (joint, to) = (skeleton.require(&pin.joint, "target")?, skeleton.require(&pin.to, "target")?);
            let is_early = steps[index..].iter().any(|later| matches!(later, Step::IkChains(_)));
            pins.retain(|earlier| earlier.joint != joint || pin.weight < 1.0);
            pins.push(Pinned { joint, to, weight: pin.weight, keep_offset: pin.keep_offset, is_early });
        }
    }
    Ok(pins)
}

pub(super) struct Ops<'a> {
    pub(super) program: Program,
    pub(super) cues: Vec<CueKind>,
    pub(super) character: &'a Character,
}

impl Ops<'_> {
    pub(super) fn add_all(&mut self, recipe: &Recipe, traveller: Option<usize>, pins: &[Pinned]) -> Result<()> {
        pins.iter().filter(|pin| pin.is_early).for_each(|pin| self.pin(pin));
        if let (Some(stack), Ok(body)) = (&recipe.retargeter, &self.character.body)
            && let Some(chains) = stack.ik_chains()
        {
            self.solve(body, &chains, &stack.ops, recipe.goals);
        }
        let root_motion = recipe.settings.root_motion.unwrap_or_default();
        if root_motion != RootMotion::Keep {
            let pelvis = traveller
                .ok_or_else(|| Error::settings(format!("--root-motion {root_motion} needs a joint that translates")))?;
            let op = match root_motion {
                RootMotion::Extract => {
                    let root = self.moved(root_of(self.character, pelvis)?);
                    Op::Carry { root, pelvis: self.moved(pelvis), cue: self.cue(CueKind::Extract) }
                }
                _ => Op::Shift { node: self.moved(pelvis), cue: self.cue(CueKind::Strip) },
            };
            self.program.ops.push(op);
        }
        pins.iter().filter(|pin| !pin.is_early).for_each(|pin| self.pin(pin));
        Ok(())
    }

    fn solve(&mut self, body: &Body, chains: &IkChains, steps: &[Step], goals: [bool; 4]) {
        let has = |wanted: fn(&Step) -> bool| steps.iter().any(wanted);
        let keeps_floor = has(|step| matches!(step, Step::Floor(_)));
        let legs = keeps_floor || has(|step| matches!(step, Step::FootPlanting(_)));
        let avoids_body = has(|step| matches!(step, Step::AvoidBody(_)));
        let arms = has(|step| matches!(step, Step::HandGoals(_)));
        let drop = Op::Shift { node: self.moved(body.pelvis), cue: self.cue(CueKind::Drop) };
        self.program.ops.push(drop);

        let rest = &self.character.rest;
        for (index, limb) in body.legs.iter().chain(&body.arms).enumerate() {
            let is_leg = index < 2;
            if !(goals[index] && if is_leg { legs } else { arms } || !is_leg && avoids_body) {
                continue;
            }
            // Knees fold backwards and elbows forwards, whatever way the rest pose happens to bend.
            let hinge = limb.bones(rest)[0].cross(if is_leg { Vec3::NEG_Z } else { Vec3::Z });
            let reach = Reach {
                nodes: limb.joints.map(|joint| self.turned(joint)),
                hinge: rest.rotation(limb.joints[0]).conjugate() * hinge.normalize_or(Vec3::X),
                soft_zone: (chains.soft_degrees.to_radians() / 2.0).sin().powi(2),
                cue: self.cue(CueKind::Limb(index)),
            };
            self.program.ops.push(Op::Reach(reach));
            if let (true, Some(toe)) = (is_leg && keeps_floor, body.toes[index % 2]) {
                let bend = Op::Shift { node: self.turned(toe), cue: self.cue(CueKind::Toe(index)) };
                self.program.ops.push(bend);
            }
        }
    }

    fn pin(&mut self, pin: &Pinned) {
        let rest = &self.character.rest;
        let offset = rest.models[pin.to].relative(&rest.models[pin.joint]);
        let position = if pin.keep_offset { offset.point() } else { Vec3::ZERO };
        let op = Op::Pin {
            node: self.moved(pin.joint),
            to: self.node(pin.to),
            rotation: offset.rotation,
            position,
            weight: pin.weight,
        };
        self.program.ops.push(op);
    }

    fn cue(&mut self, kind: CueKind) -> u32 {
        self.cues.push(kind);
        self.cues.len() as u32 - 1
    }

    /// Every joint that an op names was given a node, being a watched joint, a pinned one, or above one.
    fn node(&self, joint: usize) -> u32 {
        self.program.target_node(joint).unwrap_or_default() as u32
    }

    /// A joint's node, whose rotation is now part of the result.
    fn turned(&mut self, joint: usize) -> u32 {
        let node = self.node(joint);
        include(&mut self.program.rotated, node)
    }

    /// A joint's node, whose rotation and position are now part of the result.
    fn moved(&mut self, joint: usize) -> u32 {
        let node = self.turned(joint);
        include(&mut self.program.translated, node)
    }
}

fn include(nodes: &mut Vec<u32>, node: u32) -> u32 {
    if let Err(place) = nodes.binary_search(&node) {
        nodes.insert(place, node);
    }
    node
}
