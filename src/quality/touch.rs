//! Skins a posed body and tests it against its proxies and the floor: the twin of `shaders/touch.wgsl`.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::place::Placer;
use crate::program::Motion;
use crate::rig::proxies::{PART_NAMES, Proxies, bits};

const PARTS: usize = PART_NAMES.len();
/// Results are whole numbers of these, which threads can take the greatest of in any order.
pub(super) const STEPS_PER_CM: f32 = 256.0;
/// Heights are counted down from here, and no further than this below zero.
pub(super) const CEILING_CM: f32 = 16384.0;
/// Enough to repay handing them to another thread.
const FRAMES_PER_TASK: usize = 32;

/// What one frame's surface touches. All zero is the state before any vertex is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Touch {
    /// For each part: the steps that its deepest vertex is inside another part, times 16, plus that part.
    deepest: [u32; PARTS],
    /// The steps from the ceiling down to the lowest vertex.
    lowest: u32,
}

impl Touch {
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

/// Every frame of a clip, on all cores. Without `culls`, every probe meets every loft, for the same result.
pub(crate) fn touches(proxies: &Proxies, placer: Placer<'_>, motion: &Motion, culls: bool) -> Vec<Touch> {
    let mut touches = vec![Touch::zeroed(); motion.key_count];
    touches.par_chunks_mut(FRAMES_PER_TASK).enumerate().for_each(|(task, touches)| {
        let (mut models, mut frame) = (Vec::new(), Frame::default());
        for (index, touch) in touches.iter_mut().enumerate() {
            placer.place(motion, (task * FRAMES_PER_TASK + index, 0.0), &mut models);
            proxies.moves(&models, &mut frame.moves);
            *touch = frame.touch(proxies, culls);
        }
    });
    touches
}

#[derive(Default)]
struct Frame {
    moves: Vec<Affine3A>,
    /// For each loft, from the stage to its own space.
    entries: Vec<Affine3A>,
    /// For each patch.
    balls: Vec<(Vec3A, f32)>,
}

impl Frame {
    fn touch(&mut self, proxies: &Proxies, culls: bool) -> Touch {
        self.entries.clear();
        self.entries.extend(proxies.lofts.iter().map(|loft| loft.entry(&self.moves)));
        self.balls.clear();
        self.balls.extend(proxies.patches.iter().map(|patch| proxies.ball(patch, &self.moves)));
        let near_parts = self.lofts_near_parts(proxies);

        let (mut touch, mut lowest) = (Touch::zeroed(), CEILING_CM);
        for (patch, &(centre, radius)) in proxies.patches.iter().zip(&self.balls) {
            let is_near =
                |&loft: &usize| proxies.lofts[loft].is_near(self.entries[loft].transform_point3a(centre), radius);
            let near = bits(patch.lofts & near_parts[patch.part as usize]).filter(is_near);
            let near = if culls { near.fold(0, |near, loft| near | 1 << loft) } else { u32::MAX };
            if near == 0 && centre.y - radius >= lowest {
                continue;
            }
            let deepest = &mut touch.deepest[patch.part as usize];
            for probe in proxies.probes_of(patch) {
                let point = probe.skinned(&self.moves);
                lowest = lowest.min(point.y);
                for index in bits(probe.lofts & near) {
                    let (loft, own) = (&proxies.lofts[index], self.entries[index].transform_point3a(point));
                    if !culls || loft.is_near(own, 0.0) {
                        let steps = (loft.depth(own).min(CEILING_CM) * STEPS_PER_CM) as u32;
                        *deepest = (*deepest).max(if steps > 0 { steps << 4 | loft.part } else { 0 });
                    }
                }
            }
        }
        touch.lowest = ((CEILING_CM - lowest.max(-CEILING_CM)) * STEPS_PER_CM) as u32;
        touch
    }

    /// For each part, the lofts whose boxes its own box meets.
    fn lofts_near_parts(&self, proxies: &Proxies) -> [u32; PARTS] {
        let mut boxes = [(Vec3A::MAX, Vec3A::MIN); PARTS];
        for (patch, &(centre, radius)) in proxies.patches.iter().zip(&self.balls) {
            let (low, high) = &mut boxes[patch.part as usize];
            (*low, *high) = (low.min(centre - radius), high.max(centre + radius));
        }
        let mut near = [0; PARTS];
        for (index, (loft, entry)) in proxies.lofts.iter().zip(&self.entries).enumerate() {
            let exit = entry.matrix3.transpose();
            let centre = exit * (Vec3A::from(loft.low.midpoint(loft.high)) - entry.translation);
            let half = exit.abs() * Vec3A::from((loft.high - loft.low) / 2.0);
            for (near, (low, high)) in near.iter_mut().zip(&boxes) {
                *near |= u32::from((low.cmple(centre + half) & high.cmpge(centre - half)).all()) << index;
            }
        }
        near
    }
}
