//! Gives every output a name of its own, inside the output folder.
//!
//! Names depend only on the list of inputs, never on timing, so every shard and every repeat agrees on them.
//! They are compared without case and Unicode normalisation, since the folder may be on, or be copied to, a disk that
//! ignores both.

use std::collections::BTreeMap;
use std::path::Component;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use super::inputs::Input;
use crate::formats::clip_names::{NameKey, TakenNames};
use crate::storage::is_url;

/// Leaves room for a number and an extension within the usual 255.
const LONGEST_NAME_BYTES: usize = 120;
/// How many enclosing folders may be used to tell inputs apart, before they are numbered instead.
const MOST_FOLDERS: usize = 4;

pub(super) type Taken = TakenNames<OnDisk>;

#[derive(Debug, Default)]
pub(super) struct OnDisk;

impl NameKey for OnDisk {
    fn key(name: &str) -> u64 {
        key(name)
    }
}

/// A hash that is equal for names that some file system treats as the same.
pub(super) fn key(name: &str) -> u64 {
    let folded: String = match name.is_ascii() {
        true => name.to_ascii_lowercase(),
        // By way of upper case, which also joins the two lower-case sigmas, and ß with ss.
        false => name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect(),
    };
    xxh3_64(folded.as_bytes())
}

fn first_free(name: &str, mut is_free: impl FnMut(&str) -> bool) -> String {
    let (mut candidate, mut number) = (name.to_owned(), 1u64);
    while !is_free(&candidate) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// The names that a run's inputs hold, and the folders that those lie in.
#[derive(Debug, Default)]
pub(super) struct Names {
    files: Taken,
    /// The names in `files` that several inputs wanted, and that none has kept.
    given_up: Taken,
    folders: Taken,
}

impl Names {
    /// Renames inputs that share a name, by their extensions or their folders.
    pub(super) fn tell_apart(inputs: &mut [Input]) -> Self {
        let (mut files, mut shared) = (Taken::default(), Taken::default());
        for input in inputs.iter() {
            if !files.insert(&input.name) {
                shared.insert(&input.name);
            }
        }
        let mut groups: BTreeMap<u64, Vec<&mut Input>> = BTreeMap::new();
        for input in inputs.iter_mut().filter(|input| shared.contains(&input.name)) {
            groups.entry(key(&input.name)).or_default().push(input);
        }
        for mut group in groups.into_values() {
            group.sort_by(|a, b| (&a.root, &a.path).cmp(&(&b.root, &b.path)));
            let distinct = |(folders, with_extension)| {
                let names: Vec<_> = group.iter().map(|input| qualified(input, folders, with_extension)).collect();
                let mut own = Taken::default();
                names.iter().all(|name| !files.contains(name) && own.insert(name)).then_some(names)
            };
            let mut ways = (0..=MOST_FOLDERS).flat_map(|folders| [(folders, false), (folders, true)]);
            match ways.find_map(distinct) {
                Some(names) => group.iter_mut().zip(names).for_each(|(input, name)| input.name = files.claim(&name)),
                None => group[1..].iter_mut().for_each(|input| input.name = files.claim(&input.name)),
            }
        }
        let mut folders = Taken::default();
        for input in inputs.iter() {
            if !shared.keys.is_empty() {
                shared.keys.remove(&key(&input.name));
            }
            for (end, _) in input.name.match_indices('/') {
                folders.insert(&input.name[..end]);
            }
        }
        Self { files, given_up: shared, folders }
    }

    /// Whether an output of this name may be that of an input other than `input`.
    pub(super) fn is_another_s(&self, name: &str, input: &Input) -> bool {
        let is_held =
            |name: &str| key(name) != key(&input.name) && self.files.contains(name) && !self.given_up.contains(name);
        is_held(name)
            || name.rsplit_once('/').is_some_and(|(folder, _)| is_held(folder) && !self.folders.contains(folder))
    }

    /// The names for one input's clips, given what the file calls them.
    pub(super) fn of_clips<'a>(&self, input: &Input, clips: impl ExactSizeIterator<Item = &'a str>) -> OutputNames<'_> {
        let mut own = Taken::default();
        let plain = if clips.len() == 1 {
            vec![input.name.clone()]
        } else {
            let folder = match self.folders.contains(&input.name) {
                true => first_free(&qualified(input, 0, true), |name| {
                    !self.folders.contains(name) && !self.files.contains(name)
                }),
                false => input.name.clone(),
            };
            clips.map(|clip| own.claim(&format!("{folder}/{}", file_name(clip)))).collect()
        };
        OutputNames { plain, own, inputs: &self.files }
    }
}

/// The names for one input's clips.
#[derive(Debug)]
pub(super) struct OutputNames<'a> {
    plain: Vec<String>,
    own: Taken,
    inputs: &'a Taken,
}

impl OutputNames<'_> {
    /// If there is one clip, it gets this name in place of its input's.
    pub(super) fn or_only(self, name: Option<&str>) -> Self {
        match (name, self.plain.len()) {
            (Some(name), 1) => Self { plain: vec![name.to_owned()], ..self },
            _ => self,
        }
    }

    /// Adds clips that are called after the first, each with its own name as an ending.
    pub(super) fn with_endings(mut self, clips: &[String]) -> Self {
        for clip in clips {
            let name = self.get(0, &format!("_{}", file_name(clip)));
            self.plain.push(self.own.claim(&name));
        }
        self
    }

    /// A clip's name with a suffix, which gives way to any clip or input that is really called that.
    pub(super) fn get(&self, clip: usize, suffix: &str) -> String {
        if suffix.is_empty() {
            return self.plain[clip].clone();
        }
        let name = format!("{}{}", self.plain[clip], plain_characters(suffix));
        first_free(&name, |name| !self.own.contains(name) && !self.inputs.contains(name))
    }
}

fn qualified(input: &Input, folders: usize, with_extension: bool) -> String {
    let mut name = input.name.clone();
    // A URL's scheme is no folder.
    let folders = folders.min(input.root.components().count().saturating_sub(is_url(&input.root).into()));
    for folder in input.root.components().rev().take(folders).filter(|part| matches!(part, Component::Normal(_))) {
        name = format!("{}/{name}", folder.as_os_str().to_string_lossy());
    }
    match input.path.extension().filter(|_| with_extension) {
        Some(extension) => format!("{name}_{}", extension.to_string_lossy()),
        None => name,
    }
}

/// Any text as one visible file's name that is legal on every system.
pub(super) fn file_name(text: &str) -> String {
    let name = plain_characters(text);
    let name = name.trim_matches(['.', ' ']);
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let is_windows_device = matches!(
        stem.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    if name.is_empty() || is_windows_device { format!("_{name}") } else { name.to_owned() }
}

fn plain_characters(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(LONGEST_NAME_BYTES)];
    text.replace(|character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character), "_")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// Each input is a root and a path under it.
    fn inputs(files: &[(&str, &str)]) -> Vec<Input> {
        let input = |&(root, path): &(&str, &str)| Input {
            path: Path::new(root).join(path),
            name: path.rsplit_once('.').unwrap().0.to_owned(),
            root: Path::new(root).into(),
            depth: path.split('/').count() as u32,
            is_named: false,
            fault: None,
            bytes: 0,
        };
        files.iter().map(input).collect()
    }

    fn told_apart(files: &[(&str, &str)]) -> Vec<String> {
        let mut inputs = inputs(files);
        Names::tell_apart(&mut inputs);
        inputs.into_iter().map(|input| input.name).collect()
    }

    #[test]
    fn inputs_that_share_a_name_are_told_apart() {
        assert_eq!(told_apart(&[("/a", "x.bvh"), ("/a", "x.fbx"), ("/a", "y.bvh")]), ["x_bvh", "x_fbx", "y"]);
        assert_eq!(told_apart(&[("/a", "x.bvh"), ("/b", "x.bvh")]), ["a/x", "b/x"]);
        assert_eq!(told_apart(&[("/a/c", "x.bvh"), ("/b/c", "x.bvh")]), ["a/c/x", "b/c/x"]);
        assert_eq!(told_apart(&[("/a", "x.bvh"), ("/a", "X.bvh")]), ["x_2", "X"]);
        assert_eq!(
            told_apart(&[("/a", "x.bvh"), ("/a", "x.fbx"), ("/a", "x_bvh.bvh")]),
            ["a/x_bvh", "a/x_fbx", "x_bvh"]
        );
    }

    #[test]
    fn names_that_differ_only_in_normalisation_or_case_are_told_apart() {
        for [a, b] in
            [["caf\u{e9}", "cafe\u{301}"], ["\u{30ac}", "\u{30ab}\u{3099}"], ["ΟΔΟΣ", "οδοσ"], ["É", "e\u{301}"]]
        {
            let names = told_apart(&[("/a", &format!("{a}.bvh")), ("/a", &format!("{b}.bvh"))]);
            assert_eq!(names.iter().filter(|name| name.ends_with("_2")).count(), 1, "{names:?}");
        }
        assert_eq!(told_apart(&[("/a", "café.bvh"), ("/a", "cafe.bvh")]), ["café", "cafe"]);
    }

    /// Counting from 2 each time would be five billion tries.
    #[test]
    fn numbering_goes_on_from_the_last_number() {
        let mut taken = Taken::default();
        assert_eq!(["a_3", "a", "A", "a", "a_2"].map(|name| taken.claim(name)), ["a_3", "a", "A_2", "a_4", "a_2_2"]);
        assert_eq!((0..100_000).map(|_| taken.claim("take")).fold(String::new(), |_, last| last), "take_100000");
    }

    #[test]
    fn a_clip_cannot_leave_its_folder_or_take_another_s_name() {
        let mut inputs = inputs(&[("/a", "pack.glb")]);
        let names = Names::tell_apart(&mut inputs);
        let clips = ["../x", "..", "Rig|Run", "rig:run", "NUL", "", "a", "a_m"];
        let of_clips = names.of_clips(&inputs[0], clips.into_iter());
        let plain: Vec<_> = (0..6).map(|clip| of_clips.get(clip, "")).collect();
        assert_eq!(plain, ["pack/_x", "pack/_", "pack/Rig_Run", "pack/rig_run_2", "pack/_NUL", "pack/__2"]);
        assert_eq!(of_clips.get(6, "_m"), "pack/a_m_2");
        assert_eq!(of_clips.get(6, "/../../m"), "pack/a_.._.._m");
        assert_eq!(file_name(&"é".repeat(500)).len(), LONGEST_NAME_BYTES);
    }

    #[test]
    fn derived_names_give_way_to_inputs() {
        let mut inputs = inputs(&[("/a", "pack.glb"), ("/a", "pack/run.bvh"), ("/a", "pack/run_m.bvh")]);
        let names = Names::tell_apart(&mut inputs);
        assert_eq!(names.of_clips(&inputs[0], ["run", "jump"].into_iter()).get(0, ""), "pack_glb/run");
        assert_eq!(names.of_clips(&inputs[1], ["run"].into_iter()).get(0, "_m"), "pack/run_m_2");
    }
}
