//! Lists a clip's contacts by name, for outputs: every effector on the ground, touches and grips.

use std::ops::Range;

use super::{Cue, Feet, Height, MOMENT_SECONDS, Moment, Performer, Trajectories};
use crate::model::{ContactKind, ContactList, ContactSpan};
use crate::rig::RigDefinition;
use crate::rig::volume::Part;
use crate::signal::spans;

/// A cue that is stronger than this is a contact.
const LISTED: f32 = 0.9;
/// A creature has no figure, so its hand is on the ground while the wrist is lower than this.
const WRIST_CM: f32 = 9.0;

impl Performer {
    /// Each cue's strength in each frame. `ground` gives a frame's height of that, in the source's units.
    pub(crate) fn strengths(&self, paths: &Trajectories, ground: &dyn Fn(usize) -> f32) -> Vec<Vec<f32>> {
        let (mut tracks, reach) =
            (vec![Vec::with_capacity(paths.len()); self.cues.len()], paths.frames(MOMENT_SECONDS).max(1));
        for frame in 0..paths.len() {
            let around = [frame.saturating_sub(reach), (frame + reach).min(paths.len() - 1)];
            let [before, now, after] =
                [around[0], frame, around[1]].map(|at| move |joint: usize| paths.source(joint).at(at));
            let seconds = (around[1] - around[0]).max(1) as f32 / paths.rate;
            let moment = Moment { now: &now, around: [&before, &after], seconds, ground: ground(frame) };
            tracks.iter_mut().zip(&self.cues).for_each(|(track, &cue)| track.push(self.strength(cue, &moment)));
        }
        let filtered = |(track, cue): (Vec<f32>, &Cue)| match track.iter().any(|&strength| strength > 0.0) {
            true => cue.filtered(&track, paths.rate).into_iter().map(|strength| strength.clamp(0.0, 1.0)).collect(),
            false => track,
        };
        tracks.into_iter().zip(&self.cues).map(filtered).collect()
    }
}

/// The contacts of the target's effectors and of a person's other parts, in the frames `kept` of the trajectories.
pub(crate) fn list_contacts(
    (paths, kept): (&Trajectories, Range<usize>),
    (source, target): (&RigDefinition, &RigDefinition),
    (feet, performer): (&Feet, Option<&Performer>),
    height: &Height,
) -> ContactList {
    let units_per_cm = source.units_per_cm();
    let terrain = feet.terrain.as_ref().map(|terrain| terrain.over_floor(height.source_floor / units_per_cm));
    let ground = |frame: usize| {
        let lowest = terrain.iter().flatten().map(|heights| heights[frame]).reduce(f32::min);
        height.source_floor + lowest.unwrap_or(0.0) * units_per_cm
    };
    let cues = performer.map_or(&[][..], |performer| &performer.cues);
    let strengths = performer.map(|performer| performer.strengths(paths, &ground)).unwrap_or_default();
    let shows = |wanted: Cue, frame: usize| {
        cues.iter().zip(&strengths).any(|(cue, strengths)| *cue == wanted && strengths[frame] > LISTED)
    };

    let effectors = (0..target.effectors().count()).map(|effector| Part::End(effector).name(target));
    let mut list = ContactList { effectors: effectors.collect(), spans: Vec::new() };
    let mut add = |kind: ContactKind, part: String, on: String, is_there: &dyn Fn(usize) -> bool| {
        let flags: Vec<bool> = kept.clone().map(is_there).collect();
        let span = |frames| ContactSpan { kind, part: part.clone(), on: on.clone(), frames };
        list.spans.extend(spans(&flags).into_iter().map(span));
    };
    for (index, end) in target.effectors().enumerate() {
        let theirs = source.effectors().enumerate().find(|(_, theirs)| theirs.name == end.name);
        let is_down = |frame: usize| match theirs {
            _ if index < target.feet.len() => feet.is_down[2 * index][frame] || feet.is_down[2 * index + 1][frame],
            Some((hand, _)) if performer.is_some() => shows(Cue::Rest(Part::End(hand)), frame),
            Some((_, hand)) => paths.source(hand.joint()).positions.y[frame] < ground(frame) + WRIST_CM * units_per_cm,
            None => false,
        };
        add(ContactKind::Rest, Part::End(index).name(target), ContactList::GROUND.to_owned(), &is_down);
    }
    let hands = [Part::End(2), Part::End(3)];
    for &cue in cues {
        let (name, is_there) = (|part: Part| part.name(source), |frame: usize| shows(cue, frame));
        match cue {
            Cue::Rest(part) if !hands.contains(&part) => {
                add(ContactKind::Rest, name(part), ContactList::GROUND.to_owned(), &is_there);
            }
            Cue::Seated => add(ContactKind::Rest, name(Part::Hips), "seat".to_owned(), &is_there),
            Cue::Touch(part, on) => add(ContactKind::Touch, name(part), name(on), &is_there),
            Cue::Rigid => {
                // Hands that both lie on the body or the ground also move as one.
                let is_busy = |frame: usize| {
                    cues.iter().any(|&cue| match cue {
                        Cue::Touch(part, on) => hands.contains(&part) && !hands.contains(&on) && shows(cue, frame),
                        Cue::Rest(part) => hands.contains(&part) && shows(cue, frame),
                        _ => false,
                    })
                };
                let grips = |frame: usize| is_there(frame) && shows(Cue::Carried, frame) && !is_busy(frame);
                add(ContactKind::Grip, name(hands[0]), name(hands[1]), &grips);
            }
            _ => {}
        }
    }
    list.spans.sort_by_key(|span| span.frames.start);
    list
}
