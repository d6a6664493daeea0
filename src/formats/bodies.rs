//! Tells the separate bodies in a hierarchy, and a body from a prop, by branching and bone lengths alone.
//!
//! A body has two pairs of limbs some way apart, as bipeds, quadrupeds and birds do. The test holds in any pose.

use std::collections::HashMap;

use glam::Vec3;

/// A skeleton with fewer joints is taken for a prop where the file has a larger one, even if only the prop moves.
pub(super) const FEWEST_BODY_JOINTS: usize = 12;
/// The shorter limb of a pair is at least this share of the longer.
const PAIRED_SHARE: f32 = 0.8;
/// A body's shorter pair of limbs is at least this share of its longer pair, and of its trunk.
const SHORTEST_LIMB_SHARE: f32 = 0.3;
/// Its trunk is at least this share of its longer pair.
const SHORTEST_TRUNK_SHARE: f32 = 0.1;
/// Hair, wings and skirts also come in pairs, and may be longer than the arms.
const PAIRS_KEPT: usize = 4;
/// How many nodes that are no joints may lie between a joint and its parent.
const MOST_SPACERS: usize = 64;

/// A file's nodes at rest.
pub(super) struct Hierarchy<'a> {
    pub(super) parents: &'a [Option<usize>],
    /// In model space.
    pub(super) positions: Vec<Vec3>,
    pub(super) name: &'a dyn Fn(usize) -> String,
}

/// Two limbs of about one length.
#[derive(Clone, Copy)]
struct MatchedLimbs {
    fork: Vec3,
    length: f32,
}

/// A joint with all its descendants.
#[derive(Clone, Default)]
struct Branch {
    children: Vec<usize>,
    /// The length along the bones to the farthest tip.
    reach: f32,
    /// The longest, first.
    pairs: Vec<MatchedLimbs>,
    holds_body: bool,
}

impl Hierarchy<'_> {
    /// Whether there is a body among `joints`, which are nodes with parents first.
    pub(super) fn holds_body(&self, joints: &[usize]) -> bool {
        self.branches(joints)[joints.len()].holds_body
    }

    /// The joints of each body, or all as one unless they are several whole bodies and little else. Joints above
    /// several bodies go with none, and those beside them with the body that comes before.
    pub(super) fn split(&self, joints: Vec<usize>) -> Vec<Vec<usize>> {
        if joints.len() < 2 * FEWEST_BODY_JOINTS {
            return vec![joints];
        }
        let branches = self.branches(&joints);
        let mut bodies_in = vec![0; branches.len()];
        for at in (0..joints.len()).rev().chain([joints.len()]) {
            let below: usize = branches[at].children.iter().map(|&child| bodies_in[child]).sum();
            bodies_in[at] = below.max(branches[at].holds_body.into());
        }
        if bodies_in[joints.len()] < 2 {
            return vec![joints];
        }

        let (mut bodies, mut beside) = (Vec::<Vec<usize>>::new(), Vec::new());
        let mut waiting = vec![joints.len()];
        while let Some(at) = waiting.pop() {
            match bodies_in[at] {
                0 => beside.push((bodies.len().saturating_sub(1), subtree(&branches, at))),
                1 => bodies.push(subtree(&branches, at)),
                _ => waiting.extend(branches[at].children.iter().rev()),
            }
        }
        let smallest = bodies.iter().map(Vec::len).min().unwrap_or(0);
        let others = joints.len() - bodies.iter().map(Vec::len).sum::<usize>();
        let [first, second] = [0, 1].map(|body| (self.name)(joints[bodies[body][0]]));
        if smallest < FEWEST_BODY_JOINTS || others >= bodies.len() * smallest / 3 || are_sides(&first, &second) {
            return vec![joints];
        }
        beside.into_iter().for_each(|(body, more)| bodies[body].extend(more));
        bodies.iter_mut().for_each(|body| body.sort_unstable());
        bodies.into_iter().map(|body| body.into_iter().map(|at| joints[at]).collect()).collect()
    }

    /// One for each of `joints`, and a last that holds their roots.
    fn branches(&self, joints: &[usize]) -> Vec<Branch> {
        let places: HashMap<usize, usize> = joints.iter().copied().zip(0..).collect();
        let mut branches = vec![Branch::default(); joints.len() + 1];
        for (at, &node) in joints.iter().enumerate() {
            let above = std::iter::successors(self.parents[node], |&node| self.parents[node]);
            let parent = above.take(MOST_SPACERS).find_map(|node| places.get(&node).copied());
            branches[parent.unwrap_or(joints.len())].children.push(at);
        }
        for (at, &node) in joints.iter().enumerate().rev() {
            let (fork, children) = (self.positions[node], &branches[at].children);
            let reach = |&child: &usize| fork.distance(self.positions[joints[child]]) + branches[child].reach;
            let mut limbs: Vec<f32> =
                children.iter().filter(|&&child| !branches[child].children.is_empty()).map(reach).collect();
            limbs.sort_by(|a, b| b.total_cmp(a));
            let own = limbs.windows(2).find(|two| two[1] > PAIRED_SHARE * two[0]);
            let mut pairs = Vec::from_iter(own.map(|two| MatchedLimbs { fork, length: two[1] }));
            pairs.extend(children.iter().flat_map(|&child| &branches[child].pairs));
            pairs.sort_by(|a, b| b.length.total_cmp(&a.length));
            pairs.truncate(PAIRS_KEPT);
            let holds_body = children.iter().any(|&child| branches[child].holds_body) || make_a_body(&pairs);
            let reach = children.iter().map(reach).fold(0.0, f32::max);
            (branches[at].reach, branches[at].pairs, branches[at].holds_body) = (reach, pairs, holds_body);
        }
        let holds_body = branches[joints.len()].children.iter().any(|&root| branches[root].holds_body);
        branches[joints.len()].holds_body = holds_body;
        branches
    }
}

fn make_a_body(longest_first: &[MatchedLimbs]) -> bool {
    let fit = |long: &MatchedLimbs, short: &MatchedLimbs| {
        let trunk = long.fork.distance(short.fork);
        trunk >= SHORTEST_TRUNK_SHARE * long.length && short.length >= SHORTEST_LIMB_SHARE * long.length.max(trunk)
    };
    longest_first.iter().enumerate().any(|(at, long)| longest_first[at + 1..].iter().any(|short| fit(long, short)))
}

/// The branches under `top`, which comes first.
fn subtree(branches: &[Branch], top: usize) -> Vec<usize> {
    let (mut all, mut waiting) = (Vec::new(), vec![top]);
    while let Some(at) = waiting.pop() {
        all.push(at);
        waiting.extend(&branches[at].children);
    }
    all
}

/// Whether two names differ only by left and right. A hand or a feathered wing can branch as a body does.
fn are_sides(a: &str, b: &str) -> bool {
    let sideless = |name: &str| name.to_lowercase().replace("left", "l").replace("right", "l").replace('r', "l");
    a != b && sideless(a) == sideless(b)
}

/// The performers among a file's separate skeletons, which come best first: that one, then in the file's order those
/// that are bodies or are like it. The rest are props, and are named in a warning.
pub(super) fn performers(
    hierarchy: &Hierarchy,
    skeletons: Vec<Vec<usize>>,
    warnings: &mut Vec<String>,
) -> Vec<Vec<usize>> {
    let mut skeletons = skeletons.into_iter();
    let Some(best) = skeletons.next() else { return Vec::new() };
    let best_is_body = skeletons.len() > 0 && hierarchy.holds_body(&best);
    let (mut others, props): (Vec<_>, Vec<_>) = skeletons.partition(|joints| {
        joints.len() == best.len()
            || (joints.len() >= FEWEST_BODY_JOINTS && (!best_is_body || hierarchy.holds_body(joints)))
    });
    if !props.is_empty() {
        let props = super::left_out::listed(props.iter().map(|joints| (hierarchy.name)(joints[0])));
        let best = (hierarchy.name)(best[0]);
        warnings.push(format!("the skeleton of `{best}` is used; the props' beside it are left out: {props}"));
    }
    others.sort_by_key(|joints| joints[0]);
    [best].into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layouts;
    use crate::model::RestPose;

    /// The sizes of the parts that these skeletons, side by side, are split into once the named joints are detached.
    fn parts(rests: &[RestPose], detached: &[&str]) -> Vec<usize> {
        let (mut parents, mut positions, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for rest in rests {
            let first = parents.len();
            for (joint, model) in rest.skeleton().joints().iter().zip(rest.model_matrices(&[])) {
                parents.push(joint.parent.filter(|_| !detached.contains(&joint.name())).map(|parent| first + parent));
                positions.push(model.w_axis.truncate());
                names.push(joint.name.clone());
            }
        }
        let hierarchy = Hierarchy { parents: &parents, positions, name: &|joint| names[joint].clone() };
        hierarchy.split((0..parents.len()).collect()).iter().map(Vec::len).collect()
    }

    #[test]
    fn whole_bodies_are_split_whatever_their_rigs() {
        assert_eq!(parts(&[layouts::soma77(), layouts::smpl22(), layouts::smplx52()], &[]), [77, 22, 52]);
        assert_eq!(parts(&[layouts::smpl22(), layouts::smpl22()], &["head"]), [22, 22]);
    }

    #[test]
    fn a_body_may_be_mostly_legs() {
        let rest = layouts::smpl22();
        let mut locals = rest.locals().to_vec();
        [3, 6, 9].into_iter().for_each(|spine| locals[spine].translation *= 0.45);
        assert_eq!(parts(&[rest.posed(locals).unwrap(), rest], &[]), [22, 22]);
    }

    #[test]
    fn the_loose_pieces_of_one_body_are_not() {
        for detached in [&[][..], &["LeftHand", "RightHand"], &["LeftShoulder", "RightShoulder"], &["Spine1"]] {
            assert_eq!(parts(&[layouts::soma77()], detached), [77]);
        }
    }
}
