//! Assets and clips, and poses as bytes.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rigshift::glam::{Quat, Vec3, Vec4};
use rigshift::{Joint, RestPose, Skeleton, Transform};

use crate::calls::{interruptible, raised, wrong_value};

/// Translation, rotation (x, y, z, w) and scale.
pub(crate) type Packed = [f32; 10];

pub(crate) fn pack(local: &Transform) -> Packed {
    let Transform { translation: t, rotation: r, scale: s } = local;
    [t.x, t.y, t.z, r.x, r.y, r.z, r.w, s.x, s.y, s.z]
}

/// With a unit rotation.
pub(crate) fn unpack(bytes: &[u8]) -> PyResult<Transform> {
    let numbers: Packed = bytemuck::try_pod_read_unaligned(bytes).map_err(wrong_value)?;
    let rotation = Vec4::from_slice(&numbers[3..]).try_normalize();
    let Some(rotation) = rotation.filter(|_| numbers.iter().all(|number| number.is_finite())) else {
        return Err(wrong_value("a pose has a value that is not finite, or a rotation with no length"));
    };
    let (translation, scale) = (Vec3::from_slice(&numbers), Vec3::from_slice(&numbers[7..]));
    Ok(Transform { translation, rotation: Quat::from_vec4(rotation), scale })
}

fn unpack_all(bytes: &[u8]) -> PyResult<Vec<Transform>> {
    bytes.chunks(size_of::<Packed>()).map(unpack).collect()
}

pub(crate) fn to_bytes<'py>(py: Python<'py>, poses: &[Packed]) -> Bound<'py, PyBytes> {
    PyBytes::new(py, bytemuck::cast_slice(poses))
}

#[pyclass(frozen, module = "rigshift._native")]
pub(crate) struct Asset(pub(crate) Arc<rigshift::Asset>);

#[pymethods]
impl Asset {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        interruptible(py, || Ok(Self(rigshift::Asset::load(path)?.into())))
    }

    #[staticmethod]
    fn from_rest(name: &str, joints: Vec<(String, i64)>, rest: &[u8]) -> PyResult<Self> {
        let joints = joints.into_iter().map(|(name, parent)| Joint::new(name, parent.try_into().ok()));
        let rest =
            RestPose::new(Skeleton::new(joints.collect()).map_err(raised)?, unpack_all(rest)?).map_err(raised)?;
        Ok(Self(rigshift::Asset::from_rest(name, rest).into()))
    }

    fn joints(&self) -> Vec<(&str, i64)> {
        let joints = self.0.rest().skeleton().joints().iter();
        joints.map(|joint| (joint.name(), joint.parent().map_or(-1, |parent| parent as i64))).collect()
    }

    fn rest<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        to_bytes(py, &self.0.rest().locals().iter().map(pack).collect::<Vec<_>>())
    }

    fn clips(&self) -> Vec<Clip> {
        self.0.clips().iter().map(|clip| Clip(clip.clone().into())).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn other_performers(&self) -> Vec<Self> {
        self.0.performers().skip(1).map(|performer| Self(performer.clone().into())).collect()
    }

    fn make_clip(&self, py: Python<'_>, name: String, rate: f64, poses: &[u8]) -> PyResult<Clip> {
        let (asset, frames) = (self.0.clone(), py.detach(|| unpack_all(poses))?);
        interruptible(py, move || Ok(Clip(rigshift::Clip::from_frames(name, asset.rest(), rate, &frames)?.into())))
    }
}

#[pyclass(frozen, module = "rigshift._native")]
pub(crate) struct Clip(pub(crate) Arc<rigshift::Clip>);

#[pymethods]
impl Clip {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes().to_vec()
    }

    fn rate(&self) -> f64 {
        self.0.rate()
    }

    fn duration_seconds(&self) -> f64 {
        self.0.duration_seconds()
    }

    fn frame_count(&self) -> usize {
        self.0.frame_count()
    }

    fn poses<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let (clip, mut poses) = (self.0.clone(), Vec::new());
        let (frames, mut pose) = (clip.frame_count(), clip.rest().pose());
        // A few keys far apart in a small file can stand for more frames than memory holds.
        poses.try_reserve_exact(frames.saturating_mul(pose.locals().len())).map_err(|_| {
            pyo3::exceptions::PyMemoryError::new_err(format!("clip `{}` has {frames} frames", clip.name()))
        })?;
        let sample = move || {
            for frame in 0..frames {
                clip.sample(clip.duration_seconds() * frame as f64 / (frames - 1).max(1) as f64, &mut pose)?;
                poses.extend(pose.locals().iter().map(pack));
            }
            Ok(poses)
        };
        Ok(to_bytes(py, &interruptible(py, sample)?))
    }
}
