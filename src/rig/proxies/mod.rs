//! Simple solids that stand in for a body's parts, and the vertices to test against them.
//!
//! Everything here is on the stage, in the centimetres of a body with an 85 cm leg.

mod loft;
mod parts;
mod patch;
mod surface;

use std::collections::HashSet;

use glam::{Affine3A, Vec3A};
pub(crate) use loft::Loft;
pub(crate) use parts::{ARMS, PART_NAMES};
use parts::{Piece, are_neighbours};
pub(crate) use patch::{Patch, Probe, Pull};
pub(crate) use surface::{Owner, Surface};

use super::Body;
use crate::model::{Rigid, RigidPose};

/// With less of the surface than this in some part, what is found says too little about the rest.
const LEAST_COVERAGE: f32 = 0.9;
/// Of the vertices in a cube this wide, one is tested.
const PROBE_SPACING_CM: f32 = 0.8;
/// How far each piece of the trunk reaches into the next, so that a bent spine leaves no gap.
const TRUNK_OVERLAP_CM: f32 = 2.5;

#[derive(Debug)]
pub(crate) struct Proxies {
    /// At most 32.
    pub(crate) lofts: Vec<Loft>,
    /// From the lowest at rest to the highest.
    pub(crate) patches: Vec<Patch>,
    pub(crate) probes: Vec<Probe>,
    pub(crate) pulls: Vec<Pull>,
    /// Each joint's model transform at rest.
    pub(crate) rest: Vec<Rigid>,
}

impl Proxies {
    /// Fails, saying why, if they would cover too little of the surface.
    pub(crate) fn fit(surface: &Surface, body: &Body, rest: &RigidPose) -> Result<Self, String> {
        let (pieces, centimetre) = (parts::pieces(body, rest), body.centimetre(rest));
        let lofts = lofts(surface, &pieces, |joint| rest.at(joint).y / centimetre);
        let has_loft = |part: usize| lofts.iter().any(|loft| loft.part as usize == part);
        let (mut covered, mut all) = (0.0, 0.0);
        for triangle in &surface.triangles {
            let [a, b, c] = triangle.map(|corner| surface.vertices[corner as usize].position);
            let area = (b - a).cross(c - a).length();
            match surface.owners[triangle[0] as usize] {
                Owner::Prop => {}
                Owner::Body { part, .. } if has_loft(part) => (covered, all) = (covered + area, all + area),
                _ => all += area,
            }
        }
        if !(all > 0.0 && all.is_finite() && covered >= LEAST_COVERAGE * all) {
            let percent = (100.0 * covered / all).max(0.0).floor();
            return Err(format!("the body's parts cover only {percent}% of the character's mesh"));
        }

        let (mut cells, mut owned) = (HashSet::new(), Vec::new());
        for (vertex, owner) in surface.vertices.iter().zip(&surface.owners) {
            let cell = (vertex.position / PROBE_SPACING_CM).floor().to_array().map(|axis| axis as i32);
            if let Owner::Body { part, .. } = *owner
                && cells.insert((cell, vertex.joints[0]))
            {
                owned.push((part, Probe { lofts: tested(&lofts, part, vertex.position.into()), ..*vertex }));
            }
        }
        owned.sort_by_key(|(part, probe)| (*part, probe.joints[0]));
        let mut probes: Vec<Probe> = owned.iter().map(|(_, probe)| *probe).collect();
        let (mut patches, mut pulls, mut first) = (Vec::new(), Vec::new(), 0);
        for group in owned.chunk_by(|a, b| (a.0, a.1.joints[0]) == (b.0, b.1.joints[0])) {
            patch::split(&mut probes[first..first + group.len()], first, group[0].0, &mut patches, &mut pulls);
            first += group.len();
        }
        patches.sort_by(|a, b| a.centre.y.total_cmp(&b.centre.y));
        let rest = rest.models.iter().map(|model| Rigid { position: model.position / centimetre, ..*model }).collect();
        Ok(Self { lofts, patches, probes, pulls, rest })
    }

    pub(crate) fn probes_of(&self, patch: &Patch) -> &[Probe] {
        &self.probes[patch::range(patch.probes)]
    }

    /// For each joint's model transform, the move from the rest pose's space to the posed one.
    pub(crate) fn moves(&self, models: &[Rigid], moves: &mut Vec<Affine3A>) {
        moves.clear();
        moves.extend(models.iter().zip(&self.rest).map(|(model, rest)| {
            let mut moved = Affine3A::from_quat((model.rotation * rest.rotation.conjugate()).normalize());
            moved.translation = model.position - moved.matrix3 * rest.position;
            moved
        }));
    }

    /// A ball that holds a patch however it is skinned: each other joint can pull it only so far from its own.
    #[inline]
    pub(crate) fn ball(&self, patch: &Patch, moves: &[Affine3A]) -> (Vec3A, f32) {
        let moved = |joint: u32| moves[joint as usize].transform_point3a(patch.centre.into());
        let (centre, mut radius) = (moved(patch.joint), patch.radius);
        for pull in &self.pulls[patch::range(patch.pulls)] {
            radius += pull.weight * moved(pull.joint).distance(centre);
        }
        (centre, radius)
    }
}

impl Loft {
    /// From the posed space to its own.
    pub(crate) fn entry(&self, moves: &[Affine3A]) -> Affine3A {
        let moved = moves[self.joint as usize];
        let matrix3 = glam::Mat3A::from_quat(self.turn) * moved.matrix3.transpose();
        Affine3A { matrix3, translation: -(matrix3 * moved.translation) }
    }
}

/// The trunk is cut level at its joints. Every other piece goes around its own triangles.
fn lofts(surface: &Surface, pieces: &[Piece], height: impl Fn(usize) -> f32) -> Vec<Loft> {
    let fit = |(index, piece): (usize, &Piece)| {
        let is_own = |corner: &u32| match surface.owners[*corner as usize] {
            Owner::Body { piece: Some(owner), .. } => owner == index || (piece.is_trunk() && pieces[owner].is_trunk()),
            _ => false,
        };
        // A triangle with one corner here may reach far into the next piece.
        let own =
            surface.triangles.iter().filter(|triangle| triangle.iter().filter(|corner| is_own(corner)).count() > 1);
        let mut within = [f32::MIN, f32::MAX];
        if piece.is_trunk() && index > 0 {
            within[0] = height(piece.joint) - TRUNK_OVERLAP_CM;
        }
        if let Some(above) = pieces.get(index + 1).filter(|above| above.is_trunk()) {
            within[1] = height(above.joint) + TRUNK_OVERLAP_CM;
        }
        Loft::fit(piece, own.map(|triangle| triangle.map(|corner| surface.vertices[corner as usize].position)), within)
    };
    pieces.iter().enumerate().filter_map(fit).collect()
}

/// The lofts that a vertex is tested against: not its neighbours', nor those of a part that it is in at rest.
fn tested(lofts: &[Loft], part: usize, position: Vec3A) -> u32 {
    let holders = lofts.iter().filter(|loft| loft.depth(loft.turn * position) > 0.0);
    let holders = holders.fold(0_u32, |parts, loft| parts | 1 << loft.part);
    let counts = |loft: &Loft| !are_neighbours(part, loft.part as usize) && holders & 1 << loft.part == 0;
    lofts.iter().enumerate().fold(0, |bits, (index, loft)| bits | u32::from(counts(loft)) << index)
}

/// The positions of a number's set bits.
pub(crate) fn bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
