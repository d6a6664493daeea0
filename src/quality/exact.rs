//! Tests the collision proxies against exact intersection of the skinned triangles, on real characters.

use glam::Vec3A;
use rayon::prelude::*;

use super::*;
use crate::engine::Backend;
use crate::rig::proxies::{ARMS, Owner};
use crate::settings::Settings;

/// The distance to the nearest triangle if they wind around the point, and otherwise zero.
fn exact_depth(point: Vec3A, triangles: &[[Vec3A; 3]]) -> f32 {
    let around = || triangles.iter().map(|corners| corners.map(|corner| corner - point));
    let half_solid_angle = |[a, b, c]: [Vec3A; 3]| {
        let (la, lb, lc) = (a.length(), b.length(), c.length());
        a.dot(b.cross(c)).atan2(la * lb * lc + a.dot(b) * lc + b.dot(c) * la + c.dot(a) * lb)
    };
    let distance = |[a, b, c]: [Vec3A; 3]| {
        let (normal, edges) = ((b - a).cross(c - a).normalize_or_zero(), [(a, b), (b, c), (c, a)]);
        let to_edge = |(from, to): (Vec3A, Vec3A)| {
            from.lerp(to, (-from.dot(to - from) / from.distance_squared(to).max(1e-12)).clamp(0.0, 1.0)).length()
        };
        match edges.iter().all(|(from, to)| from.cross(*to).dot(normal) > 0.0) {
            true => a.dot(normal).abs(),
            false => edges.map(to_edge).into_iter().fold(f32::MAX, f32::min),
        }
    };
    let is_inside = around().map(half_solid_angle).sum::<f32>() > std::f32::consts::PI;
    if is_inside { around().map(distance).fold(f32::MAX, f32::min) } else { 0.0 }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn a_hands_depth_is_near_the_exact_one() {
    let corpus = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus");
    let (engine, walk) =
        (Engine::new(Backend::Cpu).unwrap(), Asset::load(corpus.join("bvh/cmu_walk_12_01.bvh")).unwrap());
    let mut wrong = Vec::new();
    // `share` is how much deep readings may overstate: depth is taken across the axis, which is too much in a ball.
    for (name, share) in [("ue5_body_apose", 0.0_f32), ("ue_names_male_tpose", 0.0), ("ue_names_bunny_giant", 0.4)] {
        let character = Asset::load(corpus.join(format!("gltf/{name}.glb"))).unwrap();
        let judge = Judge::new(Target::new(character, Settings::default()).unwrap()).unwrap();
        let evaluation =
            judge.try_clip(&engine, None, &engine.retarget(&walk, judge.target()).unwrap()[0], None).unwrap();
        let (surface, proxies) = (judge.surface.as_ref().unwrap(), judge.proxies.as_ref().unwrap());
        let part = |vertex: usize| if let Owner::Body { part, .. } = surface.owners[vertex] { part } else { 0 };
        let (mut models, mut moves, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        // From a middling frame to the deepest. Evenly spaced ones can all fall on one phase of the walk.
        for (index, percent) in [50, 60, 70, 80, 90, 100].into_iter().enumerate() {
            let (hand, penetrations) = (ARMS[index % 2] + 2, evaluation.penetrations.as_ref().unwrap());
            let mut frames: Vec<usize> = (0..penetrations.len()).collect();
            frames.sort_by(|&a, &b| penetrations[a].depth(hand).0.total_cmp(&penetrations[b].depth(hand).0));
            let frame = frames[(frames.len() - 1) * percent / 100];
            judge.poser().pose(&evaluation.motion, (frame, 0.0), &mut models);
            proxies.skinning_transforms(&models, &mut moves);
            let points: Vec<Vec3A> = surface.vertices.iter().map(|vertex| vertex.skinned(&moves)).collect();
            let in_body =
                surface.triangles.iter().filter(|corners| !(ARMS[0]..ARMS[1] + 3).contains(&part(corners[0] as usize)));
            let body: Vec<[Vec3A; 3]> = in_body.map(|corners| corners.map(|corner| points[corner as usize])).collect();
            let own = (0..points.len()).into_par_iter().filter(|&vertex| part(vertex) == hand);
            let exact = own.map(|vertex| exact_depth(points[vertex], &body)).reduce(|| 0.0, f32::max);
            pairs.push((penetrations[frame].depth(hand).0, exact));
        }
        #[expect(clippy::print_stdout, reason = "the figures in docs/judging.md")]
        {
            println!("{name}: proxies and exact, in cm: {pairs:.1?}");
        }
        wrong.extend(pairs.into_iter().filter(|(found, exact)| (found - exact).abs() > 0.5 + share * exact));
    }
    assert_eq!(wrong, []);
}
