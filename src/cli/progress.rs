//! Shows a run as it goes: JSON Lines for programs, and for people a bar, the errors and a short summary.

use std::io::IsTerminal;
use std::path::PathBuf;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::output::{self, counted};
use crate::runner::{Event, Options, Outcome, Progress, Status, Summary};

/// More would push the summary off a screen. A log gets them all.
const MOST_ERRORS_ON_A_TERMINAL: u64 = 30;

/// Prints one run's events.
pub(super) struct Printer {
    json: bool,
    out: PathBuf,
    has_several_targets: bool,
    is_terminal: bool,
    /// Made at the first progress event, which a quick run never has.
    bar: Option<ProgressBar>,
    errors: u64,
    /// A file that cannot be read fails alike for every target.
    last_error: String,
    passed_over: Digest,
    warnings: Digest,
    notes: Digest,
    /// The worst degrees and millimetres from the reference, if the run is verified.
    parity: Option<[f64; 2]>,
}

impl Printer {
    pub(super) fn new(options: &Options, json: bool) -> Self {
        Self {
            json,
            out: options.out.clone(),
            has_several_targets: options.targets.len() > 1,
            is_terminal: std::io::stderr().is_terminal(),
            bar: None,
            errors: 0,
            last_error: String::new(),
            passed_over: Digest::new(12, 20),
            warnings: Digest::new(6, 2),
            notes: Digest::new(6, 2),
            parity: None,
        }
    }

    pub(super) fn has_failures(&self) -> bool {
        self.errors > 0
    }

    pub(super) fn print(&mut self, event: &Event) {
        match event {
            Event::Start(start) => {
                self.beside_bar(|| start.routes.iter().for_each(|route| self.say(route)));
            }
            Event::Progress(progress) => self.advance(progress),
            Event::Clip(outcome) => {
                if self.json {
                    match std::io::stdout().is_terminal() {
                        true => self.beside_bar(|| output::json(event)),
                        false => output::json(event),
                    }
                }
                self.take(outcome);
            }
            Event::Summary(summary) => {
                self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
                self.summarise(summary);
                if self.json {
                    output::json(event);
                }
            }
        }
    }

    fn say(&self, text: &str) {
        if self.json { output::aside(text) } else { output::text(text) }
    }

    fn beside_bar(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn advance(&mut self, progress: &Progress) {
        if !self.is_terminal || progress.files == 0 {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} files, {msg}, {eta} left");
            ProgressBar::new(progress.files).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_position(progress.files_done);
        bar.set_message(format!("{} frames/s", rate(progress.frames, progress.seconds)));
    }

    fn take(&mut self, outcome: &Outcome) {
        let source = || outcome.source.display().to_string();
        let error = outcome.error.as_ref().map(|error| error.clone() + &self.circumstances(outcome));
        if let Some(error) = error.filter(|error| *error != self.last_error) {
            self.errors += 1;
            if !self.is_terminal || self.errors <= MOST_ERRORS_ON_A_TERMINAL {
                self.beside_bar(|| output::error(&error));
            }
            self.last_error = error;
        }
        if let Some(reason) = outcome.reason.as_ref().filter(|_| outcome.is_passed_over()) {
            self.passed_over.add(reason, source);
        }
        if outcome.status == Status::Done {
            outcome.warnings.iter().for_each(|warning| self.warnings.add(warning, source));
            outcome.notes.iter().for_each(|note| self.notes.add(note, source));
        }
        let measure = |name| outcome.measures.get(name)?.as_f64().filter(|_| outcome.status != Status::Skipped);
        if let (Some(degrees), Some(millimetres)) = (measure("parity_degrees"), measure("parity_millimetres")) {
            let worst = self.parity.get_or_insert_default();
            *worst = [worst[0].max(degrees), worst[1].max(millimetres)];
        }
    }

    /// The clip and the target of a failure, where the file's name alone does not identify them.
    fn circumstances(&self, outcome: &Outcome) -> String {
        let Some(clip) = &outcome.clip else { return String::new() };
        let is_only_clip = outcome.source.file_stem().is_some_and(|stem| stem == clip.as_str());
        match (is_only_clip, self.has_several_targets) {
            (true, false) => String::new(),
            (true, true) => format!(" (onto {})", outcome.target.display()),
            (false, false) => format!(" (clip `{clip}`)"),
            (false, true) => format!(" (clip `{clip}` onto {})", outcome.target.display()),
        }
    }

    fn summarise(&self, summary: &Summary) {
        if self.is_terminal && self.errors > MOST_ERRORS_ON_A_TERMINAL {
            let more = counted(self.errors - MOST_ERRORS_ON_A_TERMINAL, "more error");
            output::error(format_args!("{more}; --json lists them all"));
        }
        self.passed_over.lines().for_each(|line| output::note(format_args!("passed over {line}")));
        self.warnings.lines().for_each(output::warning);
        self.notes.lines().for_each(output::note);
        summary.notices.iter().filter(|notice| !summary.errors.contains(notice)).for_each(output::warning);
        summary.errors.iter().for_each(output::error);

        let (frames, seconds) = (summary.frames, summary.seconds);
        let mut text = match summary.done {
            0 if summary.rejected > 0 => "Nothing new passed".to_owned(),
            0 => "Nothing written".to_owned(),
            done => format!(
                "{} written to {} ({} in {seconds:.2} s, {} frames/s, on {})",
                counted(done, "clip"),
                self.out.display(),
                counted(frames, "frame"),
                rate(frames, seconds),
                summary.backend,
            ),
        };
        let others = [
            (summary.skipped, "up to date"),
            (summary.failed - summary.rejected, "failed"),
            (summary.rejected, "rejected"),
            (summary.passed_over, "passed over"),
        ];
        for (count, what) in others.into_iter().filter(|(count, _)| *count > 0) {
            text += &format!("; {} {what}", HumanCount(count));
        }
        text.push('.');
        if let Some([degrees, millimetres]) = self.parity {
            text += &format!("\nAt worst {degrees:.5}° and {millimetres:.5} mm from the reference back end.");
        }
        if summary.cancelled {
            text += "\nInterrupted; run the same command again to finish.";
        }
        text.extend(summary.report.iter().map(|page| format!("\nThe report is {}", page.display())));
        self.say(&text);
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn rate(frames: u64, seconds: f64) -> HumanCount {
    HumanCount((frames as f64 / seconds.max(1e-6)) as u64)
}

/// Warnings about many files, gathered into a few lines. Those that differ only in their numbers count as one.
struct Digest {
    most_lines: usize,
    most_files_in_a_line: usize,
    groups: Vec<Group>,
    left_out: u64,
}

struct Group {
    words: String,
    first_text: String,
    varies: bool,
    files: Vec<String>,
    more_files: u64,
    last_file: String,
}

impl Digest {
    fn new(most_lines: usize, most_files_in_a_line: usize) -> Self {
        Self { most_lines, most_files_in_a_line, groups: Vec::new(), left_out: 0 }
    }

    fn add(&mut self, text: &str, file: impl FnOnce() -> String) {
        let (words, file) = (text.replace(|character: char| !character.is_alphabetic(), ""), file());
        let Some(group) = self.groups.iter_mut().find(|group| group.words == words) else {
            if self.groups.len() == self.most_lines {
                self.left_out += 1;
            } else {
                let (first_text, files) = (text.to_owned(), vec![file.clone()]);
                self.groups.push(Group { words, first_text, varies: false, files, more_files: 0, last_file: file });
            }
            return;
        };
        // A file's clips and targets come one after another.
        if group.last_file != file {
            group.varies |= group.first_text != text;
            match group.files.len() < self.most_files_in_a_line {
                true => group.files.push(file.clone()),
                false => group.more_files += 1,
            }
            group.last_file = file;
        }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let line = |group: &Group| {
            let (first, text) = (&group.files[0], &group.first_text);
            match group.more_files {
                more if group.varies => {
                    let others = counted(more + group.files.len() as u64 - 1, "more file");
                    format!("{first}: {text} (and the like in {others})")
                }
                0 => format!("{}: {text}", group.files.join(", ")),
                more => format!("{} and {} more: {text}", group.files.join(", "), HumanCount(more)),
            }
        };
        let rest = (self.left_out > 0).then(|| format!("{} more; --json lists them all", HumanCount(self.left_out)));
        self.groups.iter().map(line).chain(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_remarks_make_a_few_lines() {
        let mut digest = Digest::new(2, 2);
        for file in 0..1000 {
            for text in ["dropped a frame", "dropped a frame", &format!("lowered by {file} cm"), "something else"] {
                digest.add(text, || format!("{file}.bvh"));
            }
        }
        let expected = [
            "0.bvh, 1.bvh and 998 more: dropped a frame",
            "0.bvh: lowered by 0 cm (and the like in 999 more files)",
            "1,000 more; --json lists them all",
        ];
        assert_eq!(digest.lines().collect::<Vec<_>>(), expected);
    }
}
