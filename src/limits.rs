//! Bounds on input, checked before anything is allocated for it.

use crate::error::{Error, ErrorKind, Result};

/// How large an input may be. The defaults are well above real use.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
}

fn check(count: u64, limit: u64, what: &str, key: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Limit,
        format!("{count} {what} is over the limit of {limit}; if that is real, raise it with --limit {key}=N"),
    ))
}
