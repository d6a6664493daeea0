//! Collision proxies: colliders that stand in for a body's parts, and the sample vertices to test against them.
//!
//! Everything here is in canonical space, in the centimetres of a body with an 85 cm leg.

mod cluster;
mod collider;
mod parts;
mod surface;

use std::collections::HashSet;

pub(crate) use cluster::{Cluster, SampleVertex, SkinWeight};
pub(crate) use collider::Collider;
use glam::{Affine3A, Vec3A};
pub(crate) use parts::{ARMS, PART_NAMES};
use parts::{Piece, are_neighbours};
pub(crate) use surface::{Owner, Surface};

use super::HumanoidMap;
use crate::model::{Rigid, RigidPose};

/// If less of the surface than this belongs to body parts, the proxies say too little about the character.
const LEAST_COVERAGE: f32 = 0.9;
/// Of the vertices in a cube this wide, one is tested.
const SAMPLE_SPACING_CM: f32 = 0.8;
/// How far each piece of the trunk reaches into the next, so that a bent spine leaves no gap.
const TRUNK_OVERLAP_CM: f32 = 2.5;

#[derive(Debug)]
pub(crate) struct Proxies {
    /// There are at most 32, so that a set of them fits a `u32`.
    pub(crate) colliders: Vec<Collider>,
    /// Sorted from the lowest at rest to the highest.
    pub(crate) clusters: Vec<Cluster>,
    pub(crate) samples: Vec<SampleVertex>,
    pub(crate) skin_weights: Vec<SkinWeight>,
    /// Each joint's model transform at rest.
    pub(crate) rest: Vec<Rigid>,
}

impl Proxies {
    /// Fits proxies to a surface. Fails, saying why, if they would cover too little of it.
    pub(crate) fn fit(surface: &Surface, humanoid: &HumanoidMap, rest: &RigidPose) -> Result<Self, String> {
        let (pieces, units_per_cm) = (parts::pieces(humanoid, rest), humanoid.units_per_cm(rest));
        let colliders = colliders(surface, &pieces, |joint| rest.at(joint).y / units_per_cm);
        let has_collider = |part: usize| colliders.iter().any(|collider| collider.part as usize == part);
        let (mut covered, mut all) = (0.0, 0.0);
        for triangle in &surface.triangles {
            let [a, b, c] = triangle.map(|corner| surface.vertices[corner as usize].position);
            let area = (b - a).cross(c - a).length();
            match surface.owners[triangle[0] as usize] {
                Owner::Prop => {}
                Owner::Body { part, .. } if has_collider(part) => (covered, all) = (covered + area, all + area),
                _ => all += area,
            }
        }
        if !(all > 0.0 && all.is_finite() && covered >= LEAST_COVERAGE * all) {
            let percent = (100.0 * covered / all).max(0.0).floor();
            return Err(format!("the body's parts cover only {percent}% of the character's mesh"));
        }

        let (mut cells, mut owned) = (HashSet::new(), Vec::new());
        for (vertex, owner) in surface.vertices.iter().zip(&surface.owners) {
            let cell = (vertex.position / SAMPLE_SPACING_CM).floor().to_array().map(|axis| axis as i32);
            if let Owner::Body { part, .. } = *owner
                && cells.insert((cell, vertex.joints[0]))
            {
                owned.push((
                    part,
                    SampleVertex { colliders: tested(&colliders, part, vertex.position.into()), ..*vertex },
                ));
            }
        }
        owned.sort_by_key(|(part, sample)| (*part, sample.joints[0]));
        let mut samples: Vec<SampleVertex> = owned.iter().map(|(_, sample)| *sample).collect();
        let (mut clusters, mut skin_weights, mut first) = (Vec::new(), Vec::new(), 0);
        for group in owned.chunk_by(|a, b| (a.0, a.1.joints[0]) == (b.0, b.1.joints[0])) {
            cluster::split(
                &mut samples[first..first + group.len()],
                first,
                group[0].0,
                &mut clusters,
                &mut skin_weights,
            );
            first += group.len();
        }
        clusters.sort_by(|a, b| a.centre.y.total_cmp(&b.centre.y));
        let rest =
            rest.models.iter().map(|model| Rigid { position: model.position / units_per_cm, ..*model }).collect();
        Ok(Self { colliders, clusters, samples, skin_weights, rest })
    }

    pub(crate) fn samples_of(&self, cluster: &Cluster) -> &[SampleVertex] {
        &self.samples[cluster::range(cluster.samples)]
    }

    /// For each joint's model transform, the transform that takes a vertex from the rest pose to that pose.
    pub(crate) fn skinning_transforms(&self, models: &[Rigid], skinning: &mut Vec<Affine3A>) {
        skinning.clear();
        skinning.extend(models.iter().zip(&self.rest).map(|(model, rest)| {
            let mut moved = Affine3A::from_quat((model.rotation * rest.rotation.conjugate()).normalize());
            moved.translation = model.position - moved.matrix3 * rest.position;
            moved
        }));
    }

    /// A sphere that bounds a cluster in any pose: each other joint can pull it only so far from its main joint.
    #[inline]
    pub(crate) fn bounding_sphere(&self, cluster: &Cluster, skinning: &[Affine3A]) -> (Vec3A, f32) {
        let moved = |joint: u32| skinning[joint as usize].transform_point3a(cluster.centre.into());
        let (centre, mut radius) = (moved(cluster.joint), cluster.radius);
        for other in &self.skin_weights[cluster::range(cluster.skin_weights)] {
            radius += other.weight * moved(other.joint).distance(centre);
        }
        (centre, radius)
    }
}

impl Collider {
    /// The transform from canonical space to the posed collider's own.
    pub(crate) fn own_space(&self, skinning: &[Affine3A]) -> Affine3A {
        let moved = skinning[self.joint as usize];
        let matrix3 = glam::Mat3A::from_quat(self.rotation) * moved.matrix3.transpose();
        Affine3A { matrix3, translation: -(matrix3 * moved.translation) }
    }
}

/// The trunk is cut horizontally at its joints. Every other piece is fitted around its own triangles.
fn colliders(surface: &Surface, pieces: &[Piece], height: impl Fn(usize) -> f32) -> Vec<Collider> {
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
        Collider::fit(
            piece,
            own.map(|triangle| triangle.map(|corner| surface.vertices[corner as usize].position)),
            within,
        )
    };
    pieces.iter().enumerate().filter_map(fit).collect()
}

/// The colliders that a vertex is tested against: not its neighbours', nor those of a part that it is in at rest.
fn tested(colliders: &[Collider], part: usize, position: Vec3A) -> u32 {
    let holders = colliders.iter().filter(|collider| collider.depth(collider.rotation * position) > 0.0);
    let holders = holders.fold(0_u32, |parts, collider| parts | 1 << collider.part);
    let counts =
        |collider: &Collider| !are_neighbours(part, collider.part as usize) && holders & 1 << collider.part == 0;
    colliders.iter().enumerate().fold(0, |bits, (index, collider)| bits | u32::from(counts(collider)) << index)
}

/// The positions of a number's set bits.
pub(crate) fn bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
