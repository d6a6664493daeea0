//! Retimes events, such as footsteps, in an animation's glTF `extras`.
//!
//! No standard says how these are written, so only the usual forms are moved, and any other number is reported.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// A key that contains one of these words holds events.
const LIST_WORDS: [&str; 10] =
    ["event", "marker", "notif", "footstep", "footfall", "contact", "cue", "trigger", "times", "beats"];
/// An event this near to the span that is kept counts as inside it.
const SLACK_SECONDS: f64 = 1e-3;

/// How a new clip's time relates to an old one's: a span of the old clip, stretched to the new one's length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retiming {
    /// The old clip's end, on the events' clock.
    pub(crate) old_end_seconds: f64,
    pub(crate) old_rate: f64,
    /// The span of the old clip that is kept, on the events' clock.
    pub(crate) kept_seconds: [f64; 2],
    pub(crate) new_duration_seconds: f64,
    pub(crate) new_rate: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Seconds,
    Milliseconds,
    Frames,
    /// From 0 to 1 over the clip.
    Normalised,
}

/// The unit of a key that holds an instant, such as `time`, `startFrame` or `time_ms`.
fn instant_unit(key: &str) -> Option<Unit> {
    let key = key.to_lowercase().replace(['_', '-', ' '], "");
    let bound = ["start", "begin", "end", "stop"].iter().find_map(|word| key.strip_prefix(word));
    match bound.unwrap_or(&key) {
        "" if bound.is_some() => Some(Unit::Seconds),
        "t" | "at" | "time" | "timestamp" | "triggertime" | "sec" | "seconds" | "timeseconds" => Some(Unit::Seconds),
        "ms" | "timems" | "milliseconds" => Some(Unit::Milliseconds),
        "frame" | "frameindex" | "framenumber" => Some(Unit::Frames),
        "normalizedtime" | "normalisedtime" => Some(Unit::Normalised),
        _ => None,
    }
}

/// The unit of the bare numbers under a key that lists events.
fn list_unit(key: &str) -> Option<Unit> {
    let key = key.to_lowercase();
    let unit = if key.contains("frames") { Unit::Frames } else { Unit::Seconds };
    LIST_WORDS.iter().any(|word| key.contains(word)).then_some(unit)
}

impl Retiming {
    /// Moves the events in `extras` to the new clip's clock and drops those outside it. Gives notes for the user.
    pub(crate) fn apply(&self, extras: &mut Value) -> Vec<String> {
        let [first, last] = self.kept_seconds;
        let shifts = [first, self.old_end_seconds - last, self.old_end_seconds - self.new_duration_seconds];
        let keeps_times = shifts.iter().all(|shift| shift.abs() < SLACK_SECONDS);
        if keeps_times && self.old_rate == self.new_rate {
            return Vec::new();
        }
        // One time past the clip's end makes the unit of all under its key uncertain, so a dry run finds those first.
        let mut dry_run = Retimer::new(self, BTreeSet::new());
        dry_run.value(&mut extras.clone(), "extras", None);
        let mut walk = Retimer::new(self, dry_run.out_of_range);
        walk.value(extras, "extras", None);

        let mut notes = Vec::new();
        if walk.dropped > 0 {
            notes.push(format!("events in `extras` outside the part that is kept are left out: {}", walk.dropped));
        }
        if walk.has_frames {
            notes.push(format!("frame numbers in `extras` were taken to count {} a second", self.old_rate));
        }
        if let Some(key) = walk.unknown.first().filter(|_| !keeps_times) {
            let others = if walk.unknown.len() > 1 { " and other keys" } else { "" };
            notes.push(format!(
                "the numbers under `{key:.80}`{others} in `extras` are copied unchanged, though the clip's timing \
                 has changed; if they are times, they are now wrong"
            ));
        }
        notes
    }

    /// How many of a unit make a second: in the old clip, and in the new.
    fn per_second(&self, unit: Unit) -> [f64; 2] {
        match unit {
            Unit::Seconds => [1.0; 2],
            Unit::Milliseconds => [1000.0; 2],
            Unit::Frames => [self.old_rate, self.new_rate],
            Unit::Normalised => [self.old_end_seconds, self.new_duration_seconds].map(|all| 1.0 / all.max(1e-9)),
        }
    }

    /// The nearest time that the new clip has.
    fn moved(&self, old_seconds: f64) -> f64 {
        let [first, last] = self.kept_seconds;
        ((old_seconds - first) / (last - first).max(1e-9)).clamp(0.0, 1.0) * self.new_duration_seconds
    }

    fn keeps(&self, [start, end]: [f64; 2]) -> bool {
        end >= self.kept_seconds[0] - SLACK_SECONDS && start <= self.kept_seconds[1] + SLACK_SECONDS
    }
}

struct Retimer<'a> {
    retiming: &'a Retiming,
    out_of_range: BTreeSet<String>,
    /// The keys whose numbers were left as they are.
    unknown: BTreeSet<String>,
    dropped: usize,
    has_frames: bool,
}

impl<'a> Retimer<'a> {
    fn new(retiming: &'a Retiming, out_of_range: BTreeSet<String>) -> Self {
        Self { retiming, out_of_range, unknown: BTreeSet::new(), dropped: 0, has_frames: false }
    }

    /// False if the value is an event that is dropped. `list` is the unit of the list of events that it lies in.
    fn value(&mut self, value: &mut Value, key: &str, list: Option<Unit>) -> bool {
        let is_number = |text: &str| text.split(':').all(|part| part.parse::<f64>().is_ok_and(f64::is_finite));
        match value {
            Value::Array(items) => items.retain_mut(|item| match item {
                Value::Object(event) if is_event(event) => self.event(event),
                item => self.value(item, key, list),
            }),
            Value::Object(event) if list.is_some() && is_event(event) => return self.event(event),
            Value::Object(members) => members.retain(|name, member| {
                if is_number(name) {
                    self.unknown.insert(key.to_owned());
                }
                // In a list, a named number is a marker's time, unless the name says that it is something else.
                let is_setting = ["count", "rate", "fps", "version", "duration", "speed", "volume", "weight", "length"]
                    .iter()
                    .any(|word| name.to_lowercase().contains(word));
                let listed = list_unit(name).filter(|_| member.is_array() || member.is_object());
                self.value(member, name, listed.or(list).filter(|_| !is_setting))
            }),
            Value::Number(_) if list.is_some() => {
                let unit = list.unwrap_or(Unit::Seconds);
                if let Some(seconds) = self.seconds(value, key, unit) {
                    self.set(value, unit, self.retiming.moved(seconds));
                    return self.keeps([seconds; 2]);
                }
            }
            Value::Number(_) => drop(self.unknown.insert(key.to_owned())),
            Value::String(text) if is_number(text) => drop(self.unknown.insert(key.to_owned())),
            _ => {}
        }
        true
    }

    /// Retimes one event. Its other members, such as its volume, are left alone.
    fn event(&mut self, event: &mut Map<String, Value>) -> bool {
        let mut instants = Vec::new();
        for (key, value) in event.iter_mut() {
            if let Some(unit) = instant_unit(key)
                && let Some(seconds) = self.seconds(value, key, unit)
            {
                self.set(value, unit, self.retiming.moved(seconds));
                instants.push((seconds, unit));
            }
        }
        let Some(&(start, unit)) = instants.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else { return true };
        let mut end = instants.iter().map(|instant| instant.0).fold(start, f64::max);
        if let Some(duration) = event.get_mut("duration")
            && let Some(length) = duration.as_f64()
        {
            end = end.max(start + length / self.retiming.per_second(unit)[0]);
            self.set(duration, unit, self.retiming.moved(end) - self.retiming.moved(start));
        }
        self.keeps([start, end])
    }

    /// `None` if the value cannot be a time in the old clip.
    fn seconds(&mut self, value: &Value, key: &str, unit: Unit) -> Option<f64> {
        let Retiming { old_end_seconds, old_rate, .. } = *self.retiming;
        let seconds = value.as_f64().map(|number| number / self.retiming.per_second(unit)[0]);
        if !seconds.is_some_and(|seconds| (0.0..=old_end_seconds + 1.01 / old_rate).contains(&seconds)) {
            self.out_of_range.insert(key.to_owned());
        }
        if self.out_of_range.contains(key) {
            self.unknown.insert(key.to_owned());
            return None;
        }
        self.has_frames |= unit == Unit::Frames;
        // Tools that count frames from 1 put the last event a frame past the end.
        seconds.map(|seconds| seconds.min(old_end_seconds))
    }

    fn set(&self, value: &mut Value, unit: Unit, seconds: f64) {
        let number = seconds * self.retiming.per_second(unit)[1];
        *value = match unit {
            Unit::Frames | Unit::Milliseconds if value.is_u64() => (number.round() as u64).into(),
            _ => ((number * 1e6).round() / 1e6).into(),
        };
    }

    fn keeps(&mut self, span_seconds: [f64; 2]) -> bool {
        let keeps = self.retiming.keeps(span_seconds);
        self.dropped += usize::from(!keeps);
        keeps
    }
}

fn is_event(members: &Map<String, Value>) -> bool {
    members.iter().any(|(key, value)| value.is_number() && instant_unit(key).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Seconds 1 to 3 of a clip of 4, at 30 frames a second.
    const TRIM: Retiming = Retiming {
        old_end_seconds: 4.0,
        old_rate: 30.0,
        kept_seconds: [1.0, 3.0],
        new_duration_seconds: 2.0,
        new_rate: 30.0,
    };

    fn retimed(retiming: Retiming, mut extras: Value) -> (Value, String) {
        let notes = retiming.apply(&mut extras);
        (extras, notes.join("\n"))
    }

    #[test]
    fn every_usual_form_follows_a_trim() {
        let cases = [
            (json!({"footsteps": [1.5, 3]}), json!({"footsteps": [0.5, 2.0]})),
            (json!({"a": [{"time": 1.25, "volume": 3}]}), json!({"a": [{"time": 0.25, "volume": 3}]})),
            (json!({"markers": {"hit": 2, "miss": {"t": 1}}}), json!({"markers": {"hit": 1.0, "miss": {"t": 0.0}}})),
            (json!([{"start_time": 0.5, "EndTime": 3.5}]), json!([{"start_time": 0.0, "EndTime": 2.0}])),
            (json!([{"time": 0.5, "duration": 1}]), json!([{"time": 0.0, "duration": 0.5}])),
            (json!([{"timeMs": 1500, "normalizedTime": 0.375}]), json!([{"timeMs": 500, "normalizedTime": 0.25}])),
            (json!({"loop": true, "author": "me"}), json!({"loop": true, "author": "me"})),
        ];
        for (old, new) in cases {
            assert_eq!(retimed(TRIM, old), (new, String::new()));
        }
    }

    #[test]
    fn events_that_are_trimmed_away_are_dropped_and_counted() {
        let (extras, notes) = retimed(TRIM, json!({"events": [{"time": 0.5}, {"time": 2}], "cues": {"end": [3.5]}}));
        assert_eq!(extras, json!({"events": [{"time": 1.0}], "cues": {"end": []}}));
        assert!(notes.ends_with("left out: 2"), "{notes}");
    }

    #[test]
    fn frames_follow_the_new_rate_and_seconds_the_new_length() {
        let (extras, notes) = retimed(Retiming { new_rate: 60.0, ..TRIM }, json!([{"frame": 45}]));
        assert!(extras == json!([{"frame": 30}]) && notes.contains("count 30 a second"), "{extras} {notes}");
        let faster = Retiming { kept_seconds: [0.0, 4.0], ..TRIM };
        assert_eq!(retimed(faster, json!([{"time": 3}])).0, json!([{"time": 1.5}]));
    }

    #[test]
    fn what_is_not_understood_is_kept_and_named() {
        let cases = [
            (json!({"events": [{"time": 2}, {"time": 45}]}), "time"),
            (json!({"blendTime": 1.5}), "blendTime"),
            (json!({"events": {"1.5": "step"}}), "events"),
            (json!({"events": [{"time": "00:02"}]}), "time"),
            (json!({"markers": {"count": 2}}), "count"),
        ];
        let whole = Retiming { kept_seconds: [0.0, 4.0], new_duration_seconds: 4.0, ..TRIM };
        for (old, key) in cases {
            let (new, notes) = retimed(TRIM, old.clone());
            assert!(new == old && notes.contains(&format!("under `{key}`")), "{new} {notes}");
            assert_eq!(retimed(whole, old.clone()), (old, String::new()));
        }
    }
}
