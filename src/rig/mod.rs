//! What a skeleton is: its body parts, the way it faces, and the pose that it rests in.

mod align;
mod anatomy;
mod bind;
mod body;
mod figure;
mod hands;
mod hocks;
mod infer;
mod joined;
mod limbs;
mod names;
mod plausible;
pub(crate) mod proxies;
mod shape;
mod stance;
pub(crate) mod stated;
mod strays;
#[cfg(test)]
mod tests;
mod untwist;
mod wrists;

pub(crate) use align::{aligned, relaxed_fingers, t_posed};
pub(crate) use bind::{RestGap, bind_pose};
pub(crate) use body::{Body, FINGER_NAMES, Finger, Limb, SIDES};
pub(crate) use figure::{Figure, RestOrigin, pose_by_name};
pub(crate) use infer::infer_rest;
pub(crate) use joined::Joined;
pub(crate) use names::Name;
pub(crate) use stance::{Stance, is_restful, sole_height, stands_on_floor, stood_at_origin};
pub(crate) use strays::find_strays;
