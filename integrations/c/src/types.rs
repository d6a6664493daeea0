//! The structs that C sees.

use std::ffi::{CString, c_char, c_void};

use rigshift::glam::{Quat, Vec3, Vec4};
use rigshift::{Asset, Plan, Pose, Target, Transform};

use crate::guard::{Outcome, c_string};

/// A joint's place in its parent's space: scale first, then rotation, then translation.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RigshiftTransform {
    /// In the parent's units.
    pub translation: [f32; 3],
    /// A quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// Along the joint's own axes.
    pub scale: [f32; 3],
}

/// One joint of a skeleton.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RigshiftJoint {
    /// UTF-8.
    pub name: *const c_char,
    /// The index of an earlier joint, or -1 for a root.
    pub parent: i32,
    /// Its transform in the default pose.
    pub rest: RigshiftTransform,
}

/// Whole poses at an even rate.
#[derive(Debug)]
#[repr(C)]
pub struct RigshiftClip {
    /// Frames per second.
    pub rate: f64,
    /// Both ends included.
    pub frame_count: usize,
    /// The transforms in each frame.
    pub joint_count: usize,
    /// Joint `j` of frame `f` is `poses[f * joint_count + j]`.
    pub poses: *const RigshiftTransform,
}

/// What a bake hands out a pointer to. C sees only the first field.
#[repr(C)]
pub(crate) struct Baked {
    pub(crate) clip: RigshiftClip,
    /// What `clip` points to.
    pub(crate) _poses: Vec<RigshiftTransform>,
    pub(crate) notes: CString,
    pub(crate) contacts: Vec<bool>,
}

/// One vertex of a skinned mesh.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RigshiftVertex {
    /// In model space, with the skeleton in its default pose.
    pub position: [f32; 3],
    /// Indices of the joints that move it.
    pub joints: [u32; 4],
    /// Their weights, which need not sum to one.
    pub weights: [f32; 4],
}

/// Gives the bytes of the side file at a relative path and writes their `size`, or gives null if there is none. They
/// must last until its next call, or until the load returns.
pub type RigshiftResolver =
    Option<unsafe extern "C" fn(context: *mut c_void, path: *const c_char, size: *mut usize) -> *const u8>;

/// A skeleton with its clips. Immutable, so threads may share one.
pub struct RigshiftAsset {
    pub(crate) asset: Asset,
    pub(crate) joints: Vec<RigshiftJoint>,
    /// What `joints` point to.
    _joint_names: Vec<CString>,
    pub(crate) clip_names: Vec<CString>,
}

/// How one skeleton's motion goes onto another. It holds working buffers, so one thread uses it at a time.
pub struct RigshiftPlan {
    pub(crate) source: Asset,
    pub(crate) target: Target,
    pub(crate) plan: Plan,
    pub(crate) text: CString,
    pub(crate) source_pose: Pose,
    pub(crate) target_locals: Vec<Transform>,
}

impl RigshiftAsset {
    pub(crate) fn boxed(asset: Asset) -> Option<Box<Self>> {
        let (rest, skeleton) = (asset.rest(), asset.rest().skeleton());
        let names: Vec<CString> = skeleton.joints().iter().map(|joint| c_string(joint.name())).collect();
        let joints =
            skeleton.joints().iter().zip(&names).zip(rest.locals()).map(|((joint, name), rest)| RigshiftJoint {
                name: name.as_ptr(),
                parent: joint.parent().map_or(-1, |parent| parent as i32),
                rest: rest.into(),
            });
        let clip_names = asset.clips().iter().map(|clip| c_string(clip.name())).collect();
        Some(Box::new(Self { joints: joints.collect(), _joint_names: names, clip_names, asset }))
    }
}

impl From<&Transform> for RigshiftTransform {
    fn from(local: &Transform) -> Self {
        Self { translation: local.translation.into(), rotation: local.rotation.into(), scale: local.scale.into() }
    }
}

impl RigshiftTransform {
    /// With a unit rotation.
    pub(crate) fn checked(&self) -> Outcome<Transform> {
        let (translation, scale) = (Vec3::from(self.translation), Vec3::from(self.scale));
        match Vec4::from(self.rotation).try_normalize().filter(|_| translation.is_finite() && scale.is_finite()) {
            Some(rotation) => Ok(Transform { translation, rotation: Quat::from_vec4(rotation), scale }),
            None => Err(format!("a transform is not finite or has no rotation: {self:?}").into()),
        }
    }
}
