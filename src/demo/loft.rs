//! Closed, rounded tubes through a few cross-sections, weighted along their length.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Vec2, Vec3};

use crate::model::{SkinVertex, SkinnedMesh};
use crate::signal::ramp;

/// Rings in each rounded end.
const CAP_RINGS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Section {
    pub(super) centre: Vec3,
    /// Across the tube, then towards its front.
    pub(super) radii: Vec2,
}

pub(super) fn section(centre: Vec3, across: f32, frontwards: f32) -> Section {
    Section { centre, radii: Vec2::new(across, frontwards) }
}

/// Where along a tube the next bone takes over.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handover {
    pub(super) bone: u32,
    pub(super) at: Vec3,
    /// From `at` to where the bone has all the weight. It has none as far before.
    pub(super) reach: Vec3,
}

pub(super) struct Tube {
    /// Two at least.
    pub(super) sections: Vec<Section>,
    pub(super) front: Vec3,
    /// How far each end bulges past its section.
    pub(super) caps: [f32; 2],
    /// Vertices round a ring, and rings from one section to the next.
    pub(super) detail: [usize; 2],
    /// 1 for an ellipse; less is boxier.
    pub(super) roundness: f32,
    pub(super) first_bone: u32,
    pub(super) handovers: Vec<Handover>,
}

impl Tube {
    /// Oval, of middling detail, with round ends, and all on one bone.
    pub(super) fn new(bone: u32, sections: Vec<Section>, front: Vec3) -> Self {
        let caps = [sections[0], sections[sections.len() - 1]].map(|end| end.radii.min_element());
        Self { sections, front, caps, detail: [16, 3], roundness: 1.0, first_bone: bone, handovers: Vec::new() }
    }

    pub(super) fn add_to(&self, mesh: &mut SkinnedMesh) {
        let rings = self.rings();
        let (around, first) = (self.detail[0] as u32, mesh.vertices.len() as u32);
        for (ring, along) in &rings {
            let front = self.front.reject_from(*along).try_normalize().unwrap_or(along.any_orthonormal_vector());
            let (across, weighted) = (front.cross(*along), self.vertex(ring.centre));
            mesh.vertices.extend((0..around).map(|step| {
                let round = Vec2::from_angle(TAU * step as f32 / around as f32);
                let out = round * round.abs().powf(2.0 / self.roundness).element_sum().powf(-self.roundness / 2.0);
                let out = out * ring.radii;
                SkinVertex { position: ring.centre + across * out.x + front * out.y, ..weighted }
            }));
        }
        let (poles, last) = (mesh.vertices.len() as u32, rings.len() as u32 - 1);
        let at = |ring: u32, step: u32| first + ring * around + step % around;
        for step in 0..around {
            mesh.triangles.push([poles, at(0, step + 1), at(0, step)]);
            mesh.triangles.push([poles + 1, at(last, step), at(last, step + 1)]);
            for ring in 0..last {
                mesh.triangles.push([at(ring, step), at(ring, step + 1), at(ring + 1, step + 1)]);
                mesh.triangles.push([at(ring, step), at(ring + 1, step + 1), at(ring + 1, step)]);
            }
        }
        let ends = [self.sections[0], self.sections[self.sections.len() - 1]];
        mesh.vertices.push(self.vertex(ends[0].centre - rings[0].1 * self.caps[0]));
        mesh.vertices.push(self.vertex(ends[1].centre + rings[last as usize].1 * self.caps[1]));
    }

    /// Each ring, with the tube's direction there.
    fn rings(&self) -> Vec<(Section, Vec3)> {
        let (last, between) = (self.sections.len() - 1, self.detail[1]);
        let body: Vec<Section> =
            (0..=last * between).map(|ring| self.section_at(ring / between, ring % between)).collect();
        let along = |ring: usize| {
            (body[(ring + 1).min(body.len() - 1)].centre - body[ring.saturating_sub(1)].centre).normalize_or(Vec3::Y)
        };
        let cap = |ring: usize, bulge: f32, step: usize| {
            let (sin, cos) = (FRAC_PI_2 * step as f32 / (CAP_RINGS + 1) as f32).sin_cos();
            (
                Section { centre: body[ring].centre + along(ring) * bulge * sin, radii: body[ring].radii * cos },
                along(ring),
            )
        };
        let start = (1..=CAP_RINGS).rev().map(|step| cap(0, -self.caps[0], step));
        let end = (1..=CAP_RINGS).map(|step| cap(body.len() - 1, self.caps[1], step));
        start.chain((0..body.len()).map(|ring| (body[ring], along(ring)))).chain(end).collect()
    }

    /// A cubic through the sections, with slopes by distance so that uneven spacing does not make it double back.
    fn section_at(&self, index: usize, step: usize) -> Section {
        let [before, from, to, after] =
            [0, 1, 2, 3].map(|offset| self.sections[(index + offset).saturating_sub(1).min(self.sections.len() - 1)]);
        if step == 0 {
            return from;
        }
        let (t, span) = (step as f32 / self.detail[1] as f32, from.centre.distance(to.centre));
        let leaving = t * (1.0 - t) * (1.0 - t) * span / (span + before.centre.distance(from.centre));
        let arriving = t * t * (t - 1.0) * span / (span + to.centre.distance(after.centre));
        let eased = ramp(0.0, 1.0, t);
        let shares = [(before, -leaving), (from, 1.0 - eased - arriving), (to, eased + leaving), (after, arriving)];
        Section {
            centre: shares.iter().map(|(section, share)| section.centre * *share).sum(),
            radii: shares.iter().map(|(section, share)| section.radii * *share).sum(),
        }
    }

    fn vertex(&self, position: Vec3) -> SkinVertex {
        let mut pulls = vec![(self.first_bone, 1.0)];
        for handover in &self.handovers {
            let taken = ramp(-1.0, 1.0, (position - handover.at).dot(handover.reach) / handover.reach.length_squared());
            pulls.iter_mut().for_each(|(_, weight)| *weight *= 1.0 - taken);
            pulls.push((handover.bone, taken));
        }
        pulls.retain(|(_, weight)| *weight > 0.0);
        pulls.sort_by(|a, b| b.1.total_cmp(&a.1));
        pulls.resize(4, (0, 0.0));
        let total: f32 = pulls.iter().map(|(_, weight)| weight).sum();
        let (bones, weights) = (std::array::from_fn(|at| pulls[at].0), std::array::from_fn(|at| pulls[at].1 / total));
        SkinVertex { position, bones, weights }
    }
}
