//! Skins a posed body and tests it against its proxies and the floor: the twin of `collision.wgsl`.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::posing::Poser;
use crate::program::Motion;
use crate::rig::proxies::{PART_NAMES, Proxies, bits};

const PARTS: usize = PART_NAMES.len();
/// Results are integers in these steps, so that GPU threads can combine them with an atomic maximum.
pub(super) const STEPS_PER_CM: f32 = 256.0;
/// Heights are stored as depths below this ceiling, and are clamped at the same distance below zero.
pub(super) const CEILING_CM: f32 = 16384.0;
/// Enough frames to be worth handing to another thread.
const FRAMES_PER_TASK: usize = 32;

/// How far one frame's skin is inside the body's own colliders, and how low it reaches.
/// All zero is the state before any vertex is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Penetration {
    /// For each part: its greatest depth in another part, in steps, times 16, plus that other part's index.
    deepest: [u32; PARTS],
    /// The steps from the ceiling down to the lowest vertex.
    lowest: u32,
}

impl Penetration {
    /// How deep a part is in another, in centimetres, and which that is.
    pub(crate) fn depth(&self, part: usize) -> (f32, usize) {
        ((self.deepest[part] >> 4) as f32 / STEPS_PER_CM, (self.deepest[part] & 15) as usize)
    }

    /// The part that is deepest in another.
    pub(crate) fn deepest_part(&self) -> usize {
        (0..PARTS).max_by_key(|&part| self.deepest[part]).unwrap_or(0)
    }

    pub(crate) fn lowest_cm(&self) -> f32 {
        CEILING_CM - self.lowest as f32 / STEPS_PER_CM
    }
}

/// Tests every frame, on all cores. Without `culls`, every sample meets every collider; the result is the same.
pub(crate) fn penetrations(proxies: &Proxies, poser: Poser<'_>, motion: &Motion, culls: bool) -> Vec<Penetration> {
    let mut penetrations = vec![Penetration::zeroed(); motion.key_count];
    penetrations.par_chunks_mut(FRAMES_PER_TASK).enumerate().for_each(|(task, penetrations)| {
        let (mut models, mut frame) = (Vec::new(), PosedColliders::default());
        for (index, penetration) in penetrations.iter_mut().enumerate() {
            poser.pose(motion, (task * FRAMES_PER_TASK + index, 0.0), &mut models);
            proxies.skinning_transforms(&models, &mut frame.skinning);
            *penetration = frame.collide(proxies, culls);
        }
    });
    penetrations
}

#[derive(Default)]
struct PosedColliders {
    /// For each joint, the transform from the rest pose to this pose.
    skinning: Vec<Affine3A>,
    /// For each collider, the transform from canonical space to its own space.
    to_colliders: Vec<Affine3A>,
    /// For each cluster, the centre and radius of its bounds.
    spheres: Vec<(Vec3A, f32)>,
}

impl PosedColliders {
    fn collide(&mut self, proxies: &Proxies, culls: bool) -> Penetration {
        self.to_colliders.clear();
        self.to_colliders.extend(proxies.colliders.iter().map(|collider| collider.own_space(&self.skinning)));
        self.spheres.clear();
        self.spheres.extend(proxies.clusters.iter().map(|cluster| proxies.bounding_sphere(cluster, &self.skinning)));
        let near_parts = self.colliders_near_parts(proxies);

        let (mut penetration, mut lowest) = (Penetration::zeroed(), CEILING_CM);
        for (cluster, &(centre, radius)) in proxies.clusters.iter().zip(&self.spheres) {
            let is_near = |&collider: &usize| {
                proxies.colliders[collider].is_near(self.to_colliders[collider].transform_point3a(centre), radius)
            };
            let near = bits(cluster.colliders & near_parts[cluster.part as usize]).filter(is_near);
            let near = if culls { near.fold(0, |near, collider| near | 1 << collider) } else { u32::MAX };
            if near == 0 && centre.y - radius >= lowest {
                continue;
            }
            let deepest = &mut penetration.deepest[cluster.part as usize];
            for sample in proxies.samples_of(cluster) {
                let point = sample.skinned(&self.skinning);
                lowest = lowest.min(point.y);
                for index in bits(sample.colliders & near) {
                    let (collider, own) =
                        (&proxies.colliders[index], self.to_colliders[index].transform_point3a(point));
                    if !culls || collider.is_near(own, 0.0) {
                        let steps = (collider.depth(own).min(CEILING_CM) * STEPS_PER_CM) as u32;
                        *deepest = (*deepest).max(if steps > 0 { steps << 4 | collider.part } else { 0 });
                    }
                }
            }
        }
        penetration.lowest = ((CEILING_CM - lowest.max(-CEILING_CM)) * STEPS_PER_CM) as u32;
        penetration
    }

    /// For each part, the colliders whose boxes its own box meets.
    fn colliders_near_parts(&self, proxies: &Proxies) -> [u32; PARTS] {
        let mut boxes = [(Vec3A::MAX, Vec3A::MIN); PARTS];
        for (cluster, &(centre, radius)) in proxies.clusters.iter().zip(&self.spheres) {
            let (low, high) = &mut boxes[cluster.part as usize];
            (*low, *high) = (low.min(centre - radius), high.max(centre + radius));
        }
        let mut near = [0; PARTS];
        for (index, (collider, to_own)) in proxies.colliders.iter().zip(&self.to_colliders).enumerate() {
            let to_canonical = to_own.matrix3.transpose();
            let centre = to_canonical * (Vec3A::from(collider.low.midpoint(collider.high)) - to_own.translation);
            let half = to_canonical.abs() * Vec3A::from((collider.high - collider.low) / 2.0);
            for (near, (low, high)) in near.iter_mut().zip(&boxes) {
                *near |= u32::from((low.cmple(centre + half) & high.cmpge(centre - half)).all()) << index;
            }
        }
        near
    }
}
