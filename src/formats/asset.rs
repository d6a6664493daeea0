//! What one file holds, and the choice of a reader for it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::performers::Performer;
use super::{bvh, fbx, gltf, live_link, npz, robot, usd};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::model::{Clip, FaceRig, RestPose, Rig, SkinnedMesh};
use crate::storage::Object;

/// What a reader keeps beyond the model, so that a writer can give the character back as it came.
#[derive(Clone, Debug)]
pub(crate) enum Document {
    /// The model says everything: BVH, NPZ, or a character made in code.
    Plain(Option<Arc<SkinnedMesh>>),
    Gltf(Arc<gltf::GltfDocument>),
    Fbx(Arc<fbx::FbxDocument>),
    Usd(Arc<usd::UsdDocument>),
}

/// A file's skeleton, clips and character. Of a file with several [performers](Self::performers), the first's.
#[derive(Clone, Debug)]
pub struct Asset {
    pub(crate) path: PathBuf,
    pub(crate) rig: Rig,
    pub(crate) face: Arc<FaceRig>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) document: Document,
    pub(crate) warnings: Vec<String>,
    /// Other files that were read for this one, such as a glTF file's buffers.
    pub(crate) companions: Vec<PathBuf>,
    /// What the file itself calls its only clip.
    pub(crate) take_name: Option<String>,
    /// The warning about animations that move no joint, if the file has any.
    pub(crate) jointless: Option<String>,
    pub(crate) performer: Performer,
    /// Empty in all but the first.
    pub(crate) other_performers: Vec<Asset>,
    pub(crate) skin_samples: OnceLock<Vec<(usize, glam::Vec3)>>,
}

/// Gives an asset for each performer, the likeliest first.
type Reader = fn(&[u8], &Path, &Limits, Option<Resolver>) -> Result<Vec<Asset>>;

/// Gives the bytes of a side file by its relative path, in place of the disk.
pub(crate) type Resolver<'a> = &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>;

const READERS: [(&str, Reader); 12] = [
    ("bvh", |bytes, path, limits, _| bvh::read(bytes, path, limits)),
    ("glb", gltf::read),
    ("gltf", gltf::read),
    ("vrm", gltf::read),
    ("vrma", gltf::read),
    ("fbx", fbx::read),
    ("usd", usd::read),
    ("usda", usd::read),
    ("usdc", usd::read),
    ("usdz", usd::read),
    ("npz", |bytes, path, limits, _| npz::read(bytes, path, limits)),
    ("npy", |bytes, path, limits, _| npz::read(bytes, path, limits)),
];

fn reader_for(path: &Path) -> Option<Reader> {
    let extension = path.extension()?;
    READERS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, reader)| *reader)
}

/// Whether the name's extension is one that clips come in.
pub(crate) fn is_clip_file(path: &Path) -> bool {
    reader_for(path).is_some()
}

/// A whole file or object, if it is within the limit.
pub(crate) fn read_file(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    if let Some(object) = Object::at(path) {
        return Ok(object.read(limits)?.0);
    }
    let failed = |cause| Error::of_system(path, cause);
    // Asked before opening, since opening a named pipe waits for a writer.
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(Error::io(path, "this is not an ordinary file"));
    }
    limits.check_file_bytes(metadata.len()).map_err(|error| error.in_file(path))?;
    std::fs::read(path).map_err(failed)
}

impl Asset {
    /// Reads a BVH, glTF, GLB, VRM, VRMA, FBX, USD, NPZ or NPY file, or a robot's MJCF or URDF, as its extension says.
    /// The path `smpl` gives the built-in SMPL body. With the feature `object-storage`, it may be an object's URL.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_limits(path, &Limits::default())
    }

    /// As [`load`](Self::load), with other limits.
    pub fn load_with_limits(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        if Self::is_built_in(path.as_ref()) {
            return Ok(Self::smpl());
        }
        Self::from_bytes(&read_file(path.as_ref(), limits)?, path, limits)
    }

    /// The former name of [`load_with_limits`](Self::load_with_limits).
    #[deprecated(note = "renamed to `load_with_limits`")]
    pub fn load_within(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        Self::load_with_limits(path, limits)
    }

    /// Reads a file that is already in memory. `path` gives its format, its name, and the folder of any
    /// files that it refers to.
    pub fn from_bytes(bytes: &[u8], path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        Self::read(bytes, path.as_ref(), limits, None)
    }

    /// As [`from_bytes`](Self::from_bytes), but nothing is read from disk, now or later. `resolver` gives the bytes of
    /// each side file, such as a glTF's buffers and images, by its relative path: decoded, and with forward slashes.
    ///
    /// It is never asked for an address, nor for a path that leaves the file's folder unless the limits allow that.
    /// Its error is the `source` of this one's; for an image, it is only a warning until the mesh is written.
    pub fn from_bytes_with_resolver(
        bytes: &[u8],
        name: impl AsRef<Path>,
        limits: &Limits,
        resolver: impl FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> Result<Self> {
        let resolver = std::cell::RefCell::new(resolver);
        Self::read(bytes, name.as_ref(), limits, Some(&|name| resolver.borrow_mut()(name)))
    }

    fn read(bytes: &[u8], path: &Path, limits: &Limits, resolver: Option<Resolver>) -> Result<Self> {
        let read = || {
            let is_face = live_link::is_face_csv(path, bytes);
            if robot::names_file(path).is_some() && !is_face {
                return Err(robot::needs_description());
            }
            let reader = reader_for(path)
                .or(is_face.then_some(live_link::read))
                .or(robot::is_robot_file(path).then_some(robot::read))
                .ok_or_else(|| {
                    let known = READERS.map(|(extension, _)| extension).join(", ");
                    Error::unsupported(format!(
                        "the name does not end in a format that can be read ({known}, xml, urdf)"
                    ))
                })?;
            limits.check_file_bytes(bytes.len() as u64)?;
            if bytes.is_empty() {
                return Err(Error::malformed("the file is empty"));
            }
            let mut performers = reader(bytes, path, limits, resolver)?;
            performers.iter_mut().for_each(|asset| asset.warnings.extend(asset.jointless.clone()));
            Self::of_performers(performers).ok_or_else(|| Error::new(ErrorKind::NoMotion, "the file has no skeleton"))
        };
        read().map_err(|error| error.in_file(path))
    }

    pub(crate) fn new(path: &Path, rig: Rig, clips: Vec<Clip>, document: Document) -> Self {
        Self {
            path: path.to_owned(),
            rig,
            face: Arc::default(),
            clips,
            document,
            warnings: Vec::new(),
            companions: Vec::new(),
            take_name: None,
            jointless: None,
            performer: Performer::only(),
            other_performers: Vec::new(),
            skin_samples: OnceLock::new(),
        }
    }

    /// See [`SkinnedMesh::samples`]. They serve all its clips. A mesh that cannot be read gives none.
    pub(crate) fn skin_samples(&self, limits: &Limits) -> &[(usize, glam::Vec3)] {
        self.skin_samples
            .get_or_init(|| self.mesh(limits).ok().flatten().map(|mesh| mesh.samples()).unwrap_or_default())
    }

    /// Fails, with the reason, if no performer has a clip.
    pub(crate) fn check_has_clips(&self) -> Result<()> {
        match (self.all_clips().next(), &self.jointless) {
            (Some(_), _) => Ok(()),
            (None, Some(why)) => Err(Error::new(ErrorKind::NoMotion, why)),
            (None, None) => Err(Error::new(ErrorKind::NoMotion, "it has a skeleton but no animation")
                .with_advice("a character is a target, not a source", "a character goes after --target")),
        }
    }

    /// The skeleton at the file's default pose: its nodes' transforms, or BVH's zero pose.
    pub fn rest(&self) -> &RestPose {
        &self.rig.nodes
    }

    /// The file's clips. A file's only clip is named after the file, and takes that move no joint are left out.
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
            Document::Usd(document) => document.mesh(limits),
        };
        Ok(mesh.map_err(|error| error.in_file(&self.path))?.map(Arc::new))
    }
}
