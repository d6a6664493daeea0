//! The cues of pins on the body's own joints, which follow by turning and never by stretching a bone.

use glam::{Quat, Vec3};

use crate::plan::{CueKind, Plan, Recipe};
use crate::program::{Cue, Job, Op};
use crate::stages::{Frame, model_of, run_op};

/// A joint that ends up farther than this from where its pin puts it gets a note.
const MISSED_CM: f32 = 1.0;

/// Each pin depends on all the ops before it, so this comes after their cues are set. Returns a note for each pin that
/// cannot be met.
pub(super) fn set_cues(job: &mut Job, plan: &Plan, recipe: &Recipe) -> Vec<String> {
    let (program, character) = (&*plan.program, &recipe.character);
    let (Ok(body), true) = (&character.body, plan.cues.iter().any(|kind| matches!(kind, CueKind::Pin(_)))) else {
        return Vec::new();
    };
    let (nodes, mut frame, mut misses) = (&program.target, Frame::new(program), vec![0.0_f32; plan.cues.len()]);
    for index in 0..job.frames.count {
        frame.sample(program, &job.motion, job.frames.locate(index));
        frame.transfer(program, &job.placement);
        frame.localise(program);
        let locals = &mut frame.target_locals;
        for op in &program.ops {
            let Some((slot, CueKind::Pin(pin))) = slot_of(op).map(|slot| (slot, plan.cues[slot])) else {
                run_op(nodes, op, |slot| job.cues[slot as usize][index], locals);
                continue;
            };
            let (free, held) = (model_of(nodes, locals, pin.node), model_of(nodes, locals, pin.to) * pin.offset);
            let goal = free.point().lerp(held.point(), pin.weight);
            let cue = Cue {
                rotation: Quat::IDENTITY.lerp(held.rotation * free.rotation.conjugate(), pin.weight),
                position: if matches!(op, Op::Reach(_)) { goal - free.point() } else { Vec3::ZERO },
                ..Cue::STILL
            };
            job.cues[slot][index] = cue;
            run_op(nodes, op, |_| cue, locals);
            misses[slot] = misses[slot].max(model_of(nodes, locals, pin.node).point().distance(goal));
        }
    }

    let name = |node: u32| character.skeleton().name(nodes[node as usize].joint as usize);
    let note = |(kind, miss): (&CueKind, f32)| match (kind, miss / body.centimetre(&character.rest)) {
        (CueKind::Pin(pin), miss_cm) if miss_cm > MISSED_CM => Some(format!(
            "`{}` stays up to {miss_cm:.0} cm from where its pin to `{}` puts it, since the body's bones never stretch",
            name(pin.node),
            name(pin.to)
        )),
        _ => None,
    };
    plan.cues.iter().zip(misses).filter_map(note).collect()
}

fn slot_of(op: &Op) -> Option<usize> {
    match op {
        Op::Shift { cue, .. } | Op::Carry { cue, .. } => Some(*cue as usize),
        Op::Reach(limb) => Some(limb.cue as usize),
        Op::Pin { .. } => None,
    }
}
