//! Bounds on input, checked before anything is allocated for it.

use crate::error::{Error, ErrorKind, Result};

/// Roughly what a morph target takes besides the letters of its name, as counted against `unpacked_bytes`.
pub(crate) const MORPH_BYTES: usize = 64;

/// How large an input may be. The defaults are well above real use.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in one file.
    pub file_bytes: u64,
    /// Bytes that one file may unpack or decode to.
    pub unpacked_bytes: u64,
    /// Joints in one skeleton.
    pub joints: u64,
    /// Joints between a root and its farthest leaf.
    pub depth: u64,
    /// Frames in one clip, as read and as written (duration × rate).
    pub frames: u64,
    /// Frames × joints in one clip, as read and as written.
    pub joint_frames: u64,
    /// Frames in a row in which no track of a clip has a key.
    pub frames_between_keys: u64,
    /// Whether a glTF file may name buffers and images outside its own folder tree.
    pub outside_files: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 1 << 30,
            unpacked_bytes: 512 << 20,
            joints: 8192,
            depth: 512,
            frames: 2_000_000,
            joint_frames: 48_000_000,
            frames_between_keys: 100_000,
            outside_files: false,
        }
    }
}

impl Limits {
    pub(crate) fn check_file_bytes(&self, bytes: u64) -> Result<()> {
        check(bytes, self.file_bytes, "bytes", "file_bytes")
    }

    pub(crate) fn check_unpacked_bytes(&self, bytes: u64) -> Result<()> {
        check(bytes, self.unpacked_bytes, "unpacked bytes", "unpacked_bytes")
    }

    /// Whether a larger `unpacked_bytes` might mend this error, as its advice says.
    pub(crate) fn is_about_unpacked_bytes(error: &Error) -> bool {
        error.kind() == ErrorKind::Limit && error.cause().contains("`limits.unpacked_bytes`")
    }

    pub(crate) fn check_joints(&self, joints: usize) -> Result<()> {
        check(joints as u64, self.joints, "joints", "joints")
    }

    pub(crate) fn check_depth(&self, depth: usize) -> Result<()> {
        check(depth as u64, self.depth, "levels of hierarchy", "depth")
    }

    pub(crate) fn check_frames(&self, frames: u64, joints: usize) -> Result<()> {
        check(frames, self.frames, "frames", "frames")?;
        check(frames.saturating_mul(joints as u64), self.joint_frames, "joint-frames", "joint_frames")
    }

    /// One stray key makes a short clip hours long. `key_seconds` gives the time of every key, in any order; it is
    /// called only for a clip that has frames enough to be over the limit.
    pub(crate) fn check_key_gap(
        &self,
        clip: &str,
        rate: f64,
        frames: u64,
        key_seconds: impl FnOnce() -> Vec<f64>,
    ) -> Result<()> {
        if frames <= self.frames_between_keys {
            return Ok(());
        }
        let mut times = key_seconds();
        times.sort_by(f64::total_cmp);
        times.windows(2).try_for_each(|pair| {
            let gap = ((pair[1] - pair[0]) * rate).round() as u64;
            check(gap, self.frames_between_keys, "frames between keys", "frames_between_keys").map_err(|error| {
                let (from, to) = (pair[0], pair[1]);
                error.prefixed(format!(
                    "clip `{clip}` has no key from {from:.2} s to {to:.2} s, as if one had strayed: "
                ))
            })
        })
    }
}

fn check(count: u64, limit: u64, what: &str, key: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(over_limit(format!("{count} {what} is over the limit of {limit}"), key))
}

/// The error for passing the limit with this key.
pub(crate) fn over_limit(cause: String, key: &str) -> Error {
    Error::new(ErrorKind::Limit, cause).with_advice(
        format_args!("if that is real, raise `limits.{key}`"),
        format_args!("if that is real, raise it with --limit {key}=N"),
    )
}
