//! What one file holds, and the choice of a reader for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{bvh, fbx, gltf, npz};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::{Clip, RestPose, Rig, SkinnedMesh};

/// What a reader keeps beyond the model, so that a writer can give the character back as it came.
#[derive(Clone, Debug)]
pub(crate) enum Document {
    /// The model says everything: BVH, NPZ, or a character made in code.
    Plain(Option<Arc<SkinnedMesh>>),
    Gltf(Arc<gltf::Document>),
    Fbx(Arc<fbx::Document>),
}

/// A file's skeleton, clips and character.
#[derive(Clone, Debug)]
pub struct Asset {
    pub(crate) path: PathBuf,
    pub(crate) rig: Rig,
    pub(crate) clips: Vec<Clip>,
    pub(crate) document: Document,
    pub(crate) warnings: Vec<String>,
    /// Other files that were read for this one, such as a glTF file's buffers.
    pub(crate) companions: Vec<PathBuf>,
    /// What the file itself calls its only clip.
    pub(crate) take_name: Option<String>,
}

type Reader = fn(&[u8], &Path, &Limits) -> Result<Asset>;

const READERS: [(&str, Reader); 7] = [
    ("bvh", bvh::read),
    ("glb", gltf::read),
    ("gltf", gltf::read),
    ("vrm", gltf::read),
    ("vrma", gltf::read),
    ("fbx", fbx::read),
    ("npz", npz::read),
];

fn reader_for(path: &Path) -> Option<Reader> {
    let extension = path.extension()?;
    READERS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, reader)| *reader)
}

/// Whether the name's extension is one that clips come in.
pub(crate) fn is_clip_file(path: &Path) -> bool {
    reader_for(path).is_some()
}

/// A whole file, if it is within the limit.
pub(crate) fn read_file(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let failed = |cause: std::io::Error| Error::io(path, cause);
    // Asked before opening, since opening a named pipe waits for a writer.
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(Error::io(path, "this is not an ordinary file"));
    }
    limits.check_file_bytes(metadata.len()).map_err(|error| error.in_file(path))?;
    std::fs::read(path).map_err(failed)
}

impl Asset {
    /// Reads a BVH, glTF, GLB, VRM, VRMA, FBX or NPZ file, as its extension says.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_within(path, &Limits::default())
    }

    /// As [`load`](Self::load), with other limits.
    pub fn load_within(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        Self::from_bytes(&read_file(path.as_ref(), limits)?, path, limits)
    }

    /// Reads a file that is already in memory. `path` gives its format, its name, and the folder of any
    /// files that it refers to.
    pub fn from_bytes(bytes: &[u8], path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = path.as_ref();
        let read = || {
            let reader = reader_for(path).ok_or_else(|| {
                let known = READERS.map(|(extension, _)| extension).join(", ");
                Error::unsupported(format!("the name does not end in a format that can be read ({known})"))
            })?;
            limits.check_file_bytes(bytes.len() as u64)?;
            reader(bytes, path, limits)
        };
        let mut asset = read().map_err(|error| error.in_file(path))?;
        // Exporters give every take the same name, such as `mixamo.com`.
        if let ([only], Some(stem)) = (asset.clips.as_mut_slice(), path.file_stem()) {
            asset.take_name = Some(std::mem::replace(&mut only.name, stem.to_string_lossy().into_owned()));
        }
        Ok(asset)
    }

    pub(crate) fn new(path: &Path, rig: Rig, clips: Vec<Clip>, document: Document) -> Self {
        Self {
            path: path.to_owned(),
            rig,
            clips,
            document,
            warnings: Vec::new(),
            companions: Vec::new(),
            take_name: None,
        }
    }

    /// The skeleton at the file's default pose: its nodes' transforms, or BVH's zero pose.
    pub fn rest(&self) -> &RestPose {
        &self.rig.nodes
    }

    /// The file's clips. A file's only clip is named after the file, and takes with no motion are left out.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// What was odd about the file but did not stop it being read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The skinned surface, if the file has one. Decoded on request, since most runs never need it.
    pub(crate) fn mesh(&self, limits: &Limits) -> Result<Option<Arc<SkinnedMesh>>> {
        let mesh = match &self.document {
            Document::Plain(mesh) => return Ok(mesh.clone()),
            Document::Gltf(document) => document.mesh(limits),
            Document::Fbx(document) => document.mesh(limits),
        };
        Ok(mesh.map_err(|error| error.in_file(&self.path))?.map(Arc::new))
    }
}
