//! Samples a plain node's curves in one sweep. ufbx evaluates any node, but looks up every property and key anew at
//! each time, which takes ten times as long as loading the file.

use glam::{DVec3, Vec3};
use ufbx::{AnimCurve, AnimStack, AnimValue, MirrorAxis, Node, PropFlags, RotationOrder};

use super::bake::JointKeys;
use super::rotations::{self, LARGEST_DEGREES};
use super::takes::TRANSFORM_PROPERTIES;
use super::{ROTATION_ORDERS, convert};
use crate::formats::fbx::fixed_rotation;

/// A key this near to a frame is on it: times are stored in whole ticks, of about a fiftieth of this.
const ON_FRAME_SECONDS: f64 = 1e-9;
const PIVOTS: [&str; 4] = ["RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot"];

/// A node that has no pivots, and on which a take's first layer alone keys translation, rotation and scale.
pub(super) struct NodeCurves<'a> {
    node: &'a Node,
    /// For each of those three.
    values: [Option<&'a AnimValue>; 3],
}

impl<'a> NodeCurves<'a> {
    /// `None` for any other node.
    pub(super) fn of(node: &'a Node, take: &'a AnimStack) -> Option<Self> {
        let is_adjusted = node.is_root || node.has_adjust_transform || node.adjust_mirror_axis != MirrorAxis::None;
        let props = &node.element.props;
        let is_set = |name: &str| props.find_prop(name).is_some_and(|prop| has_length(prop.value_vec4));
        if is_adjusted
            || node.rotation_order == RotationOrder::Spheric
            || props.props.iter().any(|prop| prop.flags.has_any(PropFlags::CONNECTED) && places_node(&prop.name))
            || PIVOTS.into_iter().any(is_set)
        {
            return None;
        }
        let mut values = [None; 3];
        for (index, layer) in take.anim.layers.iter().enumerate() {
            for prop in layer.find_anim_props(&node.element).iter().filter(|prop| places_node(&prop.prop_name)) {
                let property = TRANSFORM_PROPERTIES[..3].iter().position(|name| *name == &*prop.prop_name)?;
                if index > 0 || values[property].replace(&*prop.anim_value).is_some() {
                    return None;
                }
            }
        }
        Some(Self { node, values })
    }

    /// At times that rise. `None` if an angle is absurd, or no number.
    pub(super) fn sample(&self, times: &[f64]) -> Option<JointKeys> {
        let Self { node, values } = *self;
        let unkeyed = [node.local_transform.translation, node.euler_rotation, node.local_transform.scale];
        let [translations, degrees, scales] = [0, 1, 2].map(|index| components(values[index], unkeyed[index], times));
        if !degrees.iter().flatten().fold(true, |all, degrees| all & (degrees.abs() <= LARGEST_DEGREES)) {
            return None;
        }
        let style = convert::style(node, Vec3::ONE);
        let fixed = [fixed_rotation(style.pre_rotation_degrees), fixed_rotation(style.post_rotation_degrees).inverse()];
        Some(JointKeys {
            translations: vectors(translations),
            rotations: rotations::from_degrees(&degrees, ROTATION_ORDERS[style.rotation_order].1, fixed),
            scales: vectors(scales),
        })
    }
}

fn has_length(vector: ufbx::Vec4) -> bool {
    [vector.x, vector.y, vector.z] != [0.0; 3]
}

fn places_node(property: &str) -> bool {
    TRANSFORM_PROPERTIES.contains(&property) || property == "RotationOrder"
}

/// X, Y and Z at each time, or once if none of them varies.
fn components(value: Option<&AnimValue>, unkeyed: ufbx::Vec3, times: &[f64]) -> [Vec<f64>; 3] {
    let default = convert::vector(value.map_or(unkeyed, |value| value.default_value));
    let curve = |axis: usize| value?.curves[axis].as_deref().filter(|curve| !curve.keyframes.is_empty());
    let mut columns =
        [0, 1, 2].map(|axis| curve(axis).map_or_else(|| vec![default[axis]], |curve| sweep(curve, times)));
    if columns.iter().any(|column| column.len() > 1) {
        columns.iter_mut().for_each(|column| column.resize(times.len(), column[0]));
    }
    columns
}

/// A curve that has keys, at each time, or once if it is flat.
fn sweep(curve: &AnimCurve, times: &[f64]) -> Vec<f64> {
    let keys: &[ufbx::Keyframe] = &curve.keyframes;
    let first = keys[0].value;
    if keys.len() == 1 || keys.iter().all(|key| key.value == first && key.left.dy == 0.0 && key.right.dy == 0.0) {
        return vec![first];
    }
    // A baked take has a key on each frame, and needs no search.
    if keys.len() == times.len() {
        let mut are_on_frames = true;
        let value = |(key, seconds): (&ufbx::Keyframe, &f64)| {
            are_on_frames &= (key.time - seconds).abs() <= ON_FRAME_SECONDS;
            key.value
        };
        let values = keys.iter().zip(times).map(value).collect();
        if are_on_frames {
            return values;
        }
    }
    let mut key = 0;
    let value_at = |&seconds: &f64| {
        while keys.get(key + 1).is_some_and(|next| next.time <= seconds + ON_FRAME_SECONDS) {
            key += 1;
        }
        match (keys[key].time - seconds).abs() <= ON_FRAME_SECONDS {
            true => keys[key].value,
            false => ufbx::evaluate_curve(curve, seconds, first),
        }
    };
    times.iter().map(value_at).collect()
}

fn vectors([x, y, z]: [Vec<f64>; 3]) -> Vec<Vec3> {
    x.into_iter().zip(y).zip(z).map(|((x, y), z)| DVec3::new(x, y, z).as_vec3()).collect()
}
