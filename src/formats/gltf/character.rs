//! Which of a file's nodes are its character's skeleton.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glam::{Mat4, Vec3};

use super::schema::{Root, Skin, item};
use super::tree::Tree;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::model::{Joint, JointKind, RestPose, Skeleton};

/// A rig with fewer joints is taken for a prop where the file has a larger one, even if only the prop moves.
const FEWEST_BODY_JOINTS: usize = 12;

#[derive(Debug)]
pub(super) struct Character {
    /// The node of each joint.
    pub(super) nodes: Vec<usize>,
    pub(super) joint_of_node: Vec<Option<usize>>,
    /// For each node, whether it is a joint proper.
    pub(super) is_bone: Vec<bool>,
    /// The character's skins, largest first.
    pub(super) skins: Vec<usize>,
}

/// Nodes that could be the character.
#[derive(Default)]
struct Candidate {
    bones: Vec<usize>,
    skins: Vec<usize>,
}

impl Character {
    pub(super) fn find(
        root: &Root,
        tree: &Tree,
        humanoid: &[(String, usize)],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let channels = root.animations.iter().flat_map(|animation| &animation.channels);
        let animated = tree.marks(channels.filter_map(|channel| Some(channel.target()?.0)));
        let mapped = tree.marks(humanoid.iter().map(|bone| bone.1));
        let jointlike = jointlike(root, tree, &animated);

        let mut candidates = skinned_rigs(root, tree, &mapped)?;
        if candidates.is_empty() && humanoid.is_empty() {
            candidates = bare_rigs(root, tree, &jointlike, &animated);
        }
        let Candidate { bones, mut skins } = choose(candidates, root, tree, &mapped, &animated, warnings)?;
        skins.sort_by_key(|&skin| Reverse(root.skins[skin].joints.len()));

        // Some exporters list in a skin only the joints that have weights.
        let mut is_bone = tree.marks(bones);
        for (node, under_bone) in tree.with_descendants(is_bone.clone()).into_iter().enumerate() {
            let unlisted_joint = skins.is_empty() || (animated[node] && root.nodes[node].mesh.is_none());
            is_bone[node] |= under_bone && jointlike[node] && unlisted_joint;
        }
        let kept = tree.with_ancestors(is_bone.clone());
        let nodes: Vec<usize> = tree.order.iter().copied().filter(|&node| kept[node]).collect();
        let mut joint_of_node = vec![None; root.nodes.len()];
        for (joint, &node) in nodes.iter().enumerate() {
            joint_of_node[node] = Some(joint);
        }
        Ok(Self { nodes, joint_of_node, is_bone, skins })
    }

    /// The skeleton at its nodes' transforms.
    pub(super) fn rest(
        &self,
        root: &Root,
        tree: &Tree,
        limits: &Limits,
        warnings: &mut Vec<String>,
    ) -> Result<RestPose> {
        let parent_of = |node: usize| self.joint_of_node[tree.parents[node]?];
        let mut depths: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            depths.push(parent_of(node).map_or(1, |parent| depths[parent] + 1));
        }
        limits.check_depth(depths.into_iter().max().unwrap_or(0))?;
        limits.check_joints(self.nodes.len())?;

        let joint = |&node: &usize| Joint {
            name: root.node_name(node),
            parent: parent_of(node),
            kind: if self.is_bone[node] { JointKind::Bone } else { JointKind::Container },
        };
        let skeleton = Skeleton::new(self.nodes.iter().map(joint).collect())?;
        let rest = RestPose::new(skeleton, self.nodes.iter().map(|&node| root.nodes[node].transform()).collect())?;
        for (&node, local) in self.nodes.iter().zip(rest.locals()) {
            let stated = root.nodes[node].matrix.as_deref().map(Mat4::from_cols_array);
            if stated.is_some_and(|stated| !stated.abs_diff_eq(local.to_matrix(), 1e-3 * local.scale.length())) {
                let name = root.node_name(node);
                warnings.push(format!("the matrix of `{name}` has shear, which glTF forbids; the shear is dropped"));
            }
        }
        Ok(rest)
    }

    /// The largest skin, then each that binds a joint which those before it do not.
    pub(super) fn covering_skins<'a>(&self, root: &'a Root) -> Vec<&'a Skin> {
        let mut covered = vec![false; root.nodes.len()];
        let adds_joints = |skin: &&Skin| {
            skin.joints.iter().fold(false, |adds, &node| adds | !std::mem::replace(&mut covered[node], true))
        };
        self.skins.iter().map(|&skin| &root.skins[skin]).filter(adds_joints).collect()
    }
}

/// For each node, whether it could be a joint: not a camera, a light, a still mesh, or what only holds those.
fn jointlike(root: &Root, tree: &Tree, animated: &[bool]) -> Vec<bool> {
    let by_itself = root.nodes.iter().enumerate().map(|(index, node)| {
        let holds_fixture = || node.children.iter().any(|&child| root.nodes[child].is_camera_or_light());
        match node.mesh {
            _ if node.is_camera_or_light() => false,
            Some(_) => animated[index] && tree.parents[index].is_some(),
            None => tree.parents[index].is_some() || !holds_fixture(),
        }
    });
    tree.with_ancestors(by_itself.collect())
}

/// Skins are one rig where they share a joint, or one's joint lies under another's. The humanoid map counts as a skin.
fn skinned_rigs(root: &Root, tree: &Tree, mapped: &[bool]) -> Result<Vec<Candidate>> {
    let mut is_joint = mapped.to_vec();
    for &node in root.skins.iter().flat_map(|skin| &skin.joints) {
        item(&root.nodes, node, "node")?;
        is_joint[node] = true;
    }
    let under_joint = tree.with_descendants(is_joint.clone());
    let mut groups = Groups((0..root.nodes.len()).collect());
    for (node, parent) in tree.parents.iter().enumerate() {
        groups.join(parent.filter(|&parent| under_joint[parent]).into_iter().chain([node]));
    }
    groups.join((0..mapped.len()).filter(|&node| mapped[node]));
    for skin in &root.skins {
        groups.join(skin.joints.iter().copied());
    }
    let mut rigs: BTreeMap<usize, Candidate> = BTreeMap::new();
    for &node in tree.order.iter().filter(|&&node| is_joint[node]) {
        rigs.entry(groups.find(node)).or_default().bones.push(node);
    }
    for (index, skin) in root.skins.iter().enumerate() {
        if let Some(&node) = skin.joints.first() {
            rigs.entry(groups.find(node)).or_default().skins.push(index);
        }
    }
    Ok(rigs.into_values().collect())
}

/// With no skin and no map, each tree of two joints or more is a rig.
fn bare_rigs(root: &Root, tree: &Tree, jointlike: &[bool], animated: &[bool]) -> Vec<Candidate> {
    let mut rigs: BTreeMap<usize, Candidate> = BTreeMap::new();
    for &node in tree.order.iter().filter(|&&node| jointlike[node]) {
        let bones = &mut rigs.entry(tree.tops[node]).or_default().bones;
        let local = root.nodes[node].transform();
        let is_armature = bones.is_empty()
            && !animated[node]
            && root.nodes[node].children.iter().filter(|&&child| jointlike[child]).count() == 1
            && (!local.scale.abs_diff_eq(Vec3::ONE, 1e-3)
                || (tree.tops[node] == node && local.translation == Vec3::ZERO));
        if !is_armature {
            bones.push(node);
        }
    }
    rigs.into_values().filter(|rig| rig.bones.len() > 1).collect()
}

fn choose(
    mut candidates: Vec<Candidate>,
    root: &Root,
    tree: &Tree,
    mapped: &[bool],
    animated: &[bool],
    warnings: &mut Vec<String>,
) -> Result<Candidate> {
    let scene = root.scenes.get(root.scene.unwrap_or(0));
    let shown = tree.with_descendants(tree.marks(scene.into_iter().flat_map(|scene| scene.nodes.iter().copied())));
    candidates.sort_by_cached_key(|Candidate { bones, .. }| {
        let any = |marks: &[bool]| bones.iter().any(|&node| marks[node]);
        Reverse((any(mapped), bones.len() >= FEWEST_BODY_JOINTS, any(&shown), any(animated), bones.len()))
    });
    let describe = |Candidate { bones, .. }: &Candidate| {
        let holder = tree.parents[bones[0]].map_or_else(String::new, |node| format!(" in `{}`", root.node_name(node)));
        format!("`{}`{holder} ({} joints)", root.node_name(bones[0]), bones.len())
    };
    if let [chosen, next, ..] = candidates.as_slice() {
        let (count, chosen, next) = (candidates.len(), describe(chosen), describe(next));
        warnings.push(format!("the file has {count} separate skeletons; {chosen} is used, rather than {next}"));
    }
    candidates.into_iter().next().ok_or_else(|| {
        Error::new(ErrorKind::NoMotion, "the file has no skeleton: no skin, no humanoid map and no tree of joints")
    })
}

/// Disjoint sets of nodes, each known by its lowest.
struct Groups(Vec<usize>);

impl Groups {
    fn find(&mut self, mut node: usize) -> usize {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }

    fn join(&mut self, nodes: impl Iterator<Item = usize>) {
        nodes.reduce(|a, b| {
            let (a, b) = (self.find(a), self.find(b));
            self.0[a.max(b)] = a.min(b);
            a
        });
    }
}
