//! Tells fingers apart, and their knuckles from the joints inside the palm.

use super::humanoid::Finger;
use super::names::Role;
use super::shape::Shape;
use crate::model::JointKind;

/// The least length of a finger, as a fraction of the longest that starts at the same joint.
const LEAST_FINGER_SHARE: f32 = 0.45;

/// Finds a hand's fingers, in order from thumb to little finger.
pub(super) fn find_fingers(shape: &Shape, [_, elbow, hand]: [usize; 3], has_tips: bool) -> [Finger; 5] {
    let mut chains = chains(shape, hand);
    let forearm = shape.distance(elbow, hand);
    chains.retain(|chain| chain.last().is_some_and(|&last| shape.distance(hand, last) < 1.5 * forearm));
    let named = |chain: &Vec<usize>| {
        chain
            .iter()
            .rev()
            .find_map(|&joint| if let Some(Role::Finger(number)) = shape.role(joint) { Some(number) } else { None })
    };
    let mut numbers: Vec<usize> = chains.iter().filter_map(named).collect();
    numbers.sort_unstable();
    let names_tell = numbers.last() > Some(&0) && numbers.is_sorted_by(|a, b| a < b);
    let numbered: Vec<(usize, Vec<usize>)> = match names_tell {
        true => chains.into_iter().filter_map(|chain| Some((named(&chain)?, chain))).collect(),
        false => by_shape(shape, hand, chains),
    };
    let mut fingers: [Finger; 5] = Default::default();
    for (number, chain) in numbered {
        fingers[number] = split(shape, hand, &chain, number == 0, has_tips);
    }
    fingers
}

/// Each unbranched run of joints under the hand that could be a finger.
fn chains(shape: &Shape, hand: usize) -> Vec<Vec<usize>> {
    let is_part =
        |joint: &usize| shape.role(*joint) != Some(Role::Helper) && shape.skeleton.kind(*joint) != JointKind::Container;
    let (mut chains, mut open) = (Vec::new(), vec![hand]);
    while let Some(palm) = open.pop() {
        for &first in shape.children[palm].iter().filter(|joint| is_part(joint)) {
            let chain: Vec<usize> =
                std::iter::successors(Some(first), |&joint| shape.main_child(joint)).take_while(is_part).collect();
            // A joint of the palm can carry several fingers. A knuckle's corrective joints are too short to be one.
            let carries = |joint: usize| {
                let is_finger = |&&child: &&usize| {
                    let length = shape.distance(joint, child) + shape.reach[child];
                    !shape.children[child].is_empty() && length > LEAST_FINGER_SHARE * shape.reach[joint]
                };
                shape.children[joint].iter().filter(is_finger).count()
            };
            match chain.iter().take(2).find(|&&joint| carries(joint) > 1) {
                Some(&fork) => open.push(fork),
                None => chains.push(chain),
            }
        }
    }
    chains
}

/// The thumb starts nearest the wrist and stands apart; the others follow in order of distance from it.
fn by_shape(shape: &Shape, hand: usize, mut chains: Vec<Vec<usize>>) -> Vec<(usize, Vec<usize>)> {
    chains.retain(|chain| chain.len() > 1);
    chains.sort_by_key(|chain| std::cmp::Reverse(chain.len()));
    chains.truncate(5);
    if chains.len() < 2 {
        return Vec::new();
    }
    // A finger's longest bone is the one across the palm, and a thumb has none as long.
    let longest_bone = |chain: &[usize]| bone_lengths(shape, hand, chain).fold(0.0, f32::max);
    let span = |chain: &[usize]| bone_lengths(shape, hand, chain).sum::<f32>();
    let direction = |chain: &[usize]| shape.pose.between(hand, chain[1]).normalize_or_zero();
    let along: glam::Vec3 = chains.iter().map(|chain| direction(chain)).sum();
    let mean_span = chains.iter().map(|chain| span(chain)).sum::<f32>() / chains.len() as f32;
    let thumbness = |chain: &[usize]| {
        let named = chain.iter().any(|&joint| shape.role(joint) == Some(Role::Finger(0)));
        let apart = direction(chain).cross(along.normalize_or_zero()).length();
        f32::from(named) * 10.0 + apart - (span(chain) + 3.0 * longest_bone(chain)) / mean_span
    };
    chains.sort_by(|a, b| thumbness(b).total_cmp(&thumbness(a)));
    let thumb = chains.remove(0);

    let knuckle = |chain: &[usize]| {
        shape.pose.at(split(shape, hand, chain, false, false).joints.first().copied().unwrap_or(chain[0]))
    };
    let ends = chains.iter().flat_map(|a| chains.iter().map(|b| knuckle(a) - knuckle(b)));
    let across = ends.max_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or_default();
    let middle = chains.iter().map(|chain| knuckle(chain)).sum::<glam::Vec3>() / chains.len() as f32;
    let sideways = across.reject_from((middle - shape.pose.at(hand)).normalize_or(glam::Vec3::X));
    let from_thumb = if sideways.dot(middle - shape.pose.at(thumb[1])) < 0.0 { -across } else { across };
    chains.sort_by(|a, b| knuckle(a).dot(from_thumb).total_cmp(&knuckle(b).dot(from_thumb)));
    std::iter::once(thumb).chain(chains).enumerate().collect()
}

/// The length of the bone that ends at each joint of a chain.
fn bone_lengths<'a>(shape: &'a Shape, hand: usize, chain: &'a [usize]) -> impl Iterator<Item = f32> + 'a {
    std::iter::once(hand).chain(chain.iter().copied()).zip(chain).map(|(from, &to)| shape.distance(from, to))
}

/// Numbers mislead: `Index1` is a knuckle in one family and a metacarpal in another, and `Index4` may be a tip.
fn split(shape: &Shape, hand: usize, chain: &[usize], is_thumb: bool, has_tips: bool) -> Finger {
    let is_tip = |joint: usize| shape.is_tip(joint, has_tips && chain.len() > 1);
    let lengths: Vec<f32> = bone_lengths(shape, hand, chain).take(2).collect();
    let in_palm = match is_thumb {
        // A thumb's own three joints include its metacarpal, so only a fourth, at the wrist, is the palm's.
        true => chain.get(3).is_some_and(|&fourth| !is_tip(fourth)) && lengths[0] < 0.25 * lengths[1],
        false => lengths.len() == 2 && lengths[1] > lengths[0] && !is_tip(chain[1]),
    };
    let rest = &chain[usize::from(in_palm)..];
    let joints: Vec<usize> = rest.iter().copied().take(3).take_while(|&joint| !is_tip(joint)).collect();
    let tip = joints.last().zip(rest.get(joints.len())).filter(|(last, tip)| shape.distance(**last, **tip) > 0.0);
    Finger { metacarpal: in_palm.then_some(chain[0]), tip: tip.map(|(_, tip)| *tip), joints }
}
