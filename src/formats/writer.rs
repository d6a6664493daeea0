//! The choice of a writer, prepared once for a character and used for every clip.

use std::path::Path;

use super::{Asset, bvh, fbx, gltf, npz, usda};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::{Clip, RestPose};

/// A file format that clips can be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// Binary glTF.
    #[default]
    Glb,
    /// VRM Animation.
    Vrma,
    /// Biovision Hierarchy.
    Bvh,
    /// Binary FBX.
    Fbx,
    /// UsdSkel, as text.
    Usda,
    /// NumPy arrays.
    Npz,
}

impl Format {
    pub(crate) const ALL: [Self; 6] = [Self::Glb, Self::Vrma, Self::Bvh, Self::Fbx, Self::Usda, Self::Npz];

    /// The extension of its files, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Glb => "glb",
            Self::Vrma => "vrma",
            Self::Bvh => "bvh",
            Self::Fbx => "fbx",
            Self::Usda => "usda",
            Self::Npz => "npz",
        }
    }

    /// The format that a file's name asks for.
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }
}

/// A humanoid character as VRMA needs it.
#[derive(Clone, Debug)]
pub(crate) struct TPose {
    /// The character's own skeleton in VRM's T-pose, in its own model space.
    pub(crate) pose: RestPose,
    /// From that space to VRM's: metres, +Y up, facing +Z, soles at y = 0. A turn, a uniform scale and a shift.
    pub(crate) to_vrm_space: glam::Mat4,
    /// VRM 1.0 bone names with their joints, the 15 required ones among them.
    pub(crate) bones: Vec<(&'static str, usize)>,
}

/// Encodes clips that are on one character's skeleton and sampled in its nodes' rest.
#[derive(Debug)]
pub(crate) enum Writer {
    Glb(gltf::GlbWriter),
    Vrma(gltf::VrmaWriter),
    Bvh(bvh::BvhWriter),
    Fbx(fbx::FbxWriter),
    Usda(usda::UsdaWriter),
    Npz(npz::NpzWriter),
}

impl Writer {
    /// `t_pose` is called only for a format that needs one.
    pub(crate) fn new(
        format: Format,
        character: &Asset,
        with_mesh: bool,
        limits: &Limits,
        t_pose: impl FnOnce() -> Result<TPose>,
    ) -> Result<Self> {
        if with_mesh && format != Format::Glb {
            let extension = format.extension();
            return Err(Error::settings(format!(
                "{extension} output holds animation only; leave out --with-mesh, or use --format glb for the character"
            )));
        }
        let writer = match format {
            Format::Glb => gltf::GlbWriter::new(character, with_mesh, limits).map(Self::Glb),
            Format::Vrma => t_pose().and_then(|t_pose| gltf::VrmaWriter::new(character, t_pose)).map(Self::Vrma),
            Format::Bvh => bvh::BvhWriter::new(character).map(Self::Bvh),
            Format::Fbx => fbx::FbxWriter::new(character).map(Self::Fbx),
            Format::Usda => usda::UsdaWriter::new(character).map(Self::Usda),
            Format::Npz => npz::NpzWriter::new(character).map(Self::Npz),
        };
        writer.map_err(|error| error.in_file(&character.path))
    }

    /// One file's bytes. Only GLB and FBX hold several clips, and only GLB none.
    pub(crate) fn encode(&self, clips: &[Clip]) -> Result<Vec<u8>> {
        match (self, clips) {
            (Self::Glb(writer), _) => writer.encode(clips),
            (Self::Fbx(writer), [_, ..]) => writer.encode(clips),
            (Self::Vrma(writer), [clip]) => writer.encode(clip),
            (Self::Bvh(writer), [clip]) => writer.encode(clip),
            (Self::Usda(writer), [clip]) => writer.encode(clip),
            (Self::Npz(writer), [clip]) => writer.encode(clip),
            _ => Err(Error::settings(format!(
                "this format holds one clip to a file, and there are {}; give a folder to --out, or pick one with --clip",
                clips.len()
            ))),
        }
    }
}
