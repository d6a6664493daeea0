//! Runs the binary in a fresh folder, on files that are made in code.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

/// What `rigshift demo` leaves, made once: `characters/*.glb`, `clips/*` and `out/`. Read it, and never change it.
pub static DEMO: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("demo");
    let _ = fs::remove_dir_all(&folder);
    Ran::of(Sandbox::new().command("demo --out").arg(&folder)).exits(0);
    folder
});

/// The files in one of the demo's folders, in order.
pub fn demo_files(folder: &str) -> Vec<PathBuf> {
    files_under(&DEMO.join(folder))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// A folder that commands run in, removed on drop.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With two of the demo's characters as `hero.glb` and `other.glb`, and `clips/walk0.bvh` onwards, all different.
    pub fn with_clips(count: usize) -> Self {
        let sandbox = Self::new();
        for (name, character) in ["hero.glb", "other.glb"].into_iter().zip(demo_files("characters")) {
            sandbox.write(name, fs::read(character).unwrap());
        }
        for clip in 0..count {
            sandbox.write(&format!("clips/walk{clip}.bvh"), bvh(12, clip));
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The files under a folder, by their paths from it, without a run's record.
    pub fn contents(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let folder = self.path(folder);
        let name = |path: &Path| path.strip_prefix(&folder).unwrap().to_string_lossy().replace('\\', "/");
        let files = files_under(&folder).into_iter().filter(|path| !name(path).starts_with(".rigshift/"));
        files.map(|path| (name(&path), fs::read(&path).unwrap())).collect()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.contents(folder).into_keys().collect()
    }

    /// The binary with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rigshift"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in: {}", self.stderr);
        self
    }

    /// Each line of stdout.
    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The sources of the clips that have this status, sorted.
    pub fn sources(&self, status: &str) -> Vec<String> {
        let clips = self.json().into_iter().filter(|event| event["event"] == "clip" && event["status"] == status);
        let mut sources: Vec<_> = clips.map(|clip| clip["source"].as_str().unwrap().replace('\\', "/")).collect();
        sources.sort();
        sources
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// A humanoid that swings its limbs and travels forwards at 30 frames a second, a little differently for each `take`.
pub fn bvh(frames: usize, take: usize) -> String {
    fn chain(side: &str, joints: &[(&str, [f32; 3])], branches: &str) -> String {
        let sign = if side == "Right" { -1.0 } else { 1.0 };
        let [(name, [x, y, z]), rest @ ..] = joints else { return branches.to_owned() };
        let offset = format!("OFFSET {} {y} {z}", x * sign);
        match *name {
            "" => format!("End Site\n{{\n{offset}\n}}\n"),
            _ => format!(
                "JOINT {side}{name}\n{{\n{offset}\nCHANNELS 3 Zrotation Xrotation Yrotation\n{}}}\n",
                chain(side, rest, branches)
            ),
        }
    }
    let both = |joints: &[_]| chain("Left", joints, "") + &chain("Right", joints, "");
    let legs = both(&[
        ("UpLeg", [9.0, -5.0, 0.0]),
        ("Leg", [0.0, -43.0, 0.0]),
        ("Foot", [0.0, -42.0, 0.0]),
        ("ToeBase", [0.0, -8.0, 13.0]),
        ("", [0.0, 0.0, 6.0]),
    ]);
    let arms = both(&[
        ("Shoulder", [4.0, 15.0, 0.0]),
        ("Arm", [14.0, 0.0, 0.0]),
        ("ForeArm", [28.0, 0.0, 0.0]),
        ("Hand", [26.0, 0.0, 0.0]),
        ("", [15.0, 0.0, 0.0]),
    ]);
    let head = chain("", &[("Neck", [0.0, 20.0, 0.0]), ("Head", [0.0, 10.0, 0.0]), ("", [0.0, 18.0, 0.0])], "");
    let spine = chain("", &[("Spine", [0.0, 12.0, 0.0]), ("Spine1", [0.0, 18.0, 0.0])], &(head + &arms));
    let mut text = format!(
        "HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n\
         {legs}{spine}}}\nMOTION\nFrames: {frames}\nFrame Time: 0.0333333\n"
    );
    let joints = text.matches("JOINT").count();
    for frame in 0..frames {
        text += &format!("0 98 {frame} 0 0 0");
        for joint in 0..joints {
            text += &format!(" 0 {:.3} 0", 6.0 * (0.2 * frame as f32 + joint as f32 + 0.37 * take as f32).sin());
        }
        text.push('\n');
    }
    text
}
