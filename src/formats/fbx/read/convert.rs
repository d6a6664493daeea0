//! Converts ufbx's values to the model's types.

use glam::{DMat4, DQuat, DVec3, Mat4, Vec3};
use ufbx::{CoordinateAxis, InheritMode, Node};

use super::{NodeStyle, ROTATION_ORDERS, Space};
use crate::error::{Error, Result};
use crate::model::Transform;

pub(in crate::formats::fbx) fn vector(vector: ufbx::Vec3) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

pub(in crate::formats::fbx) fn transform(
    ufbx::Transform { translation, rotation, scale }: ufbx::Transform,
) -> Transform {
    Transform {
        translation: vector(translation).as_vec3(),
        rotation: DQuat::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w).normalize().as_quat(),
        scale: vector(scale).as_vec3(),
    }
}

pub(super) fn matrix(m: &ufbx::Matrix) -> DMat4 {
    DMat4::from_cols_array_2d(&[
        [m.m00, m.m10, m.m20, 0.0],
        [m.m01, m.m11, m.m21, 0.0],
        [m.m02, m.m12, m.m22, 0.0],
        [m.m03, m.m13, m.m23, 1.0],
    ])
}

/// A matrix that is finite and has an inverse, as a bind pose must.
pub(super) fn bind_matrix(stated: &ufbx::Matrix) -> Option<Mat4> {
    let exact = matrix(stated);
    Some(exact.as_mat4()).filter(|matrix| matrix.is_finite() && exact.inverse().as_mat4().is_finite())
}

pub(super) fn space(settings: &ufbx::SceneSettings) -> Result<Space> {
    let centimetres_per_unit = settings.unit_meters * 100.0;
    if !(1e-9..1e12).contains(&centimetres_per_unit) {
        return Err(Error::malformed(format!("the file's unit is {centimetres_per_unit} cm, which is no length")));
    }
    let stated = [settings.axes.up, settings.axes.front, settings.axes.right];
    let axes = stated.map(|axis| (axis as i32 / 2, if axis as i32 % 2 == 0 { 1 } else { -1 }));
    // ufbx leaves a file unturned unless it names three different axes.
    let usable =
        !stated.contains(&CoordinateAxis::Unknown) && (0..3).all(|axis| axes.iter().any(|used| used.0 == axis));
    Ok(Space { axes: if usable { axes } else { Space::CENTIMETRES_Y_UP.axes }, centimetres_per_unit })
}

/// `scale` is the node's in the model.
pub(super) fn style(node: &Node, scale: Vec3) -> NodeStyle {
    let fixed_degrees = |name: &str| {
        let value = node.element.props.find_prop(name).filter(|_| node.use_rotation_space).map(|prop| prop.value_vec4);
        value.map_or(DVec3::ZERO, |value| DVec3::new(value.x, value.y, value.z))
    };
    let (order, ratio) = (node.rotation_order as usize, vector(node.local_transform.scale).as_vec3() / scale);
    NodeStyle {
        class: node.bone.as_ref().map_or("Null", |bone| if bone.is_root { "Root" } else { "LimbNode" }),
        has_attribute: !node.all_attribs.is_empty(),
        rotation_order: if node.use_rotation_space && order < ROTATION_ORDERS.len() { order } else { 0 },
        pre_rotation_degrees: fixed_degrees("PreRotation"),
        post_rotation_degrees: fixed_degrees("PostRotation"),
        inherit_type: match node.inherit_mode {
            InheritMode::ComponentwiseScale => 0,
            InheritMode::Normal => 1,
            InheritMode::IgnoreParentScale => 2,
        },
        stated_scale_ratio: if ratio.is_finite() { ratio } else { Vec3::ONE },
    }
}
