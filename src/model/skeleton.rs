//! Joint names and hierarchy, with no pose.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, Result, suggestion};

/// What a file says that a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum JointKind {
    /// A real joint, which can be animated.
    Bone,
    /// A node that is no joint but lies above or between joints, such as a scaled `Armature`.
    Container,
    /// A point that marks where a bone ends, and that no file holds motion for: BVH's `End Site`, or the wrist that
    /// is added to an arm which has none.
    End,
}

/// One node of a [`Skeleton`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Joint {
    pub(crate) name: String,
    pub(crate) parent: Option<usize>,
    pub(crate) kind: JointKind,
}

impl Joint {
    /// A joint under the one at index `parent`, or a root.
    pub fn new(name: impl Into<String>, parent: Option<usize>) -> Self {
        Self { name: name.into(), parent, kind: JointKind::Bone }
    }

    /// The name, which need not be unique. A node that its file leaves unnamed is called `#` and its number there.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The parent's index, which is always lower than the joint's own.
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }
}

/// Joints in an order where parents come first. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Skeleton {
    joints: Arc<[Joint]>,
    fingerprint: u64,
}

impl Skeleton {
    /// Fails unless there is a joint and every parent precedes its children.
    pub fn new(joints: Vec<Joint>) -> Result<Self> {
        if joints.is_empty() {
            return Err(Error::malformed("the skeleton has no joints"));
        }
        let misplaced = joints.iter().enumerate().find(|(index, joint)| joint.parent >= Some(*index));
        if let Some((_, joint)) = misplaced {
            return Err(Error::malformed(format!("joint `{}` does not come after its parent", joint.name)));
        }
        let mut hasher = Xxh3Default::new();
        joints.hash(&mut hasher);
        Ok(Self { joints: joints.into(), fingerprint: hasher.finish() })
    }

    /// Every joint, parents first.
    pub fn joints(&self) -> &[Joint] {
        &self.joints
    }

    /// The index of the first joint with exactly this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.joints.iter().position(|joint| joint.name == name)
    }

    /// As `find`, with an error that suggests the nearest name. `whose` is "source" or "target".
    pub(crate) fn require(&self, name: &str, whose: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let nearest = suggestion(name, self.joints.iter().map(Joint::name));
            Error::settings(format!("the {whose} has no joint `{name}`{nearest}"))
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.joints.len()
    }

    pub(crate) fn name(&self, joint: usize) -> &str {
        &self.joints[joint].name
    }

    pub(crate) fn parent(&self, joint: usize) -> Option<usize> {
        self.joints[joint].parent
    }

    pub(crate) fn kind(&self, joint: usize) -> JointKind {
        self.joints[joint].kind
    }

    pub(crate) fn is_bone(&self, joint: usize) -> bool {
        self.kind(joint) == JointKind::Bone
    }

    /// The joint itself, then each ancestor up to its root.
    pub(crate) fn with_ancestors(&self, joint: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(joint), |&joint| self.parent(joint))
    }

    /// Whether `joint` is `ancestor` or lies under it.
    pub(crate) fn is_within(&self, joint: usize, ancestor: usize) -> bool {
        self.with_ancestors(joint).take_while(|&above| above >= ancestor).any(|above| above == ancestor)
    }

    /// Each joint's children, in order.
    pub(crate) fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.len()];
        for (index, joint) in self.joints.iter().enumerate() {
            if let Some(parent) = joint.parent {
                children[parent].push(index);
            }
        }
        children
    }

    /// Equal for skeletons with the same names and hierarchy.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The first way in which `other` differs from this skeleton, in words.
    pub(crate) fn difference_from(&self, other: &Self) -> Option<String> {
        if self == other {
            return None;
        }
        let unequal = self.joints.iter().zip(other.joints()).find(|(ours, theirs)| ours != theirs);
        Some(match unequal {
            Some((ours, theirs)) if ours.name != theirs.name => {
                format!("it has `{}` where `{}` is expected", theirs.name, ours.name)
            }
            Some((ours, _)) => format!("its `{}` has another place in the hierarchy", ours.name),
            None => format!("it has {} joints where {} are expected", other.len(), self.len()),
        })
    }
}

impl PartialEq for Skeleton {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for Skeleton {}
