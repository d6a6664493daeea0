//! What a joint's name suggests. This is evidence only: names lie, and many rigs have none.

use std::sync::LazyLock;

use quick_cache::sync::Cache;

/// The part that a name points to. Words that mean different joints in different families (`Leg`, `Shoulder`,
/// `Chest`) point to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Pelvis,
    Spine,
    Neck,
    Head,
    Clavicle,
    UpperArm,
    Forearm,
    Hand,
    Thigh,
    Shin,
    Foot,
    Toe,
    /// From 0 for the thumb to 4 for the little finger.
    Finger(usize),
    Twist,
    /// A marker at a chain's end.
    Tip,
    /// An IK target, a control, a socket or a corrective joint.
    Helper,
}

const SIDE_WORDS: [&[&str]; 2] = [
    &["left", "l", "lf", "lft", "gauche", "links", "izquierda", "izquierdo", "izq"],
    &["right", "r", "rt", "rgt", "droit", "droite", "rechts", "derecha", "derecho", "der"],
];
/// Whole words that only say which tool or character a rig belongs to.
const NOISE_WORDS: &[&str] = &["mixamorig", "character", "bip", "def", "cc", "j", "c", "b", "jnt", "bn", "armature"];
const HELPER_WORDS: &[&str] = &["ik", "ctrl", "control", "mch", "org", "pole", "target", "footsteps", "cor", "socket"];
const TIP_WORDS: &[&str] = &["end", "nub", "tip", "leaf", "endsite"];
const NAMELESS_STEMS: &[&str] = &["", "bone", "joint", "node", "n"];

/// Substrings of a stem, tried in order, so that `handthumb` is not a hand and `forearm` not an arm.
const ROLE_PARTS: &[(Role, &[&str])] = &[
    (Role::Helper, &["corrective", "sharebone", "slot", "ＩＫ", "ｉｋ", "hipjoint", "buttock"]),
    (Role::Hand, &["手首"]),
    (Role::Foot, &["足首"]),
    (Role::Neck, &["neck", "首"]),
    (Role::Twist, &["twist", "捩", "armroll", "legroll"]),
    (Role::Toe, &["toe", "ball", "forefoot", "footthumb", "つま先", "足先", "orteil"]),
    (Role::Finger(0), &["thumb", "親指", "pouce"]),
    (Role::Finger(1), &["index", "人指", "人差指"]),
    (Role::Finger(2), &["middle", "中指", "majeur"]),
    (
        Role::Finger(3),
        &["handring", "ringfinger", "ringprox", "ringinter", "ringdist", "ringmeta", "薬指", "annulaire"],
    ),
    (Role::Finger(4), &["pinky", "little", "小指", "auriculaire"]),
    (Role::Forearm, &["forearm", "lowerarm", "lowarm", "elbow", "ひじ", "肘", "avantbras"]),
    (Role::UpperArm, &["upperarm", "uparm", "shldr", "腕"]),
    (Role::Clavicle, &["clav", "collar"]),
    (Role::Thigh, &["thigh", "upleg", "upperleg", "cuisse"]),
    (Role::Shin, &["shin", "calf", "knee", "lowerleg", "lowleg", "ひざ", "膝", "tibia", "genou"]),
    (Role::Spine, &["spine", "abdomen", "torso", "上半身"]),
];
/// Endings of a stem.
const ROLE_ENDINGS: &[(Role, &[&str])] = &[
    (Role::Finger(2), &["mid"]),
    (Role::Finger(3), &["ring"]),
    (Role::Hand, &["hand", "wrist", "main", "poignet"]),
    (Role::Foot, &["foot", "ankle", "pied", "cheville"]),
    (Role::UpperArm, &["arm", "bras"]),
    (Role::Head, &["head", "頭", "tête", "tete"]),
    (Role::Pelvis, &["hips", "pelvis", "bassin"]),
];

/// A joint's name, taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    /// 0 for left, 1 for right.
    pub(crate) side: Option<usize>,
    pub(crate) role: Option<Role>,
    /// Its letters in lower case, without namespace, side or tool prefix.
    pub(crate) stem: String,
    /// Whether it starts with `DEF`, as a control rig's deforming bones do.
    pub(super) deforms: bool,
    /// Its numbers, without leading zeros.
    pub(super) numbers: Vec<u64>,
}

impl Name {
    pub(crate) fn parse(full: &str) -> Self {
        const MOST_NAMES: usize = 2048;
        const LONGEST_BYTES: usize = 128;
        // Each detector asks for every name, and a library's performers differ only in their bones' lengths.
        static KNOWN: LazyLock<Cache<String, Name>> = LazyLock::new(|| Cache::new(MOST_NAMES));
        KNOWN.get(full).unwrap_or_else(|| {
            let name = Self::take_apart(full);
            if full.len() <= LONGEST_BYTES {
                KNOWN.insert(full.to_owned(), name.clone());
            }
            name
        })
    }

    fn take_apart(full: &str) -> Self {
        let (mut side, mut stem, mut numbers, mut marked) = (None, String::new(), Vec::new(), None);
        let (mut after_noise, mut deforms) = (false, false);
        for word in words(full.rsplit([':', '|']).next().unwrap_or(full)) {
            let word = word.as_str();
            if let Ok(number) = word.parse::<u64>() {
                // The 01 of `Bip01` numbers the character, not the joint.
                numbers.extend((!after_noise).then_some(number));
                continue;
            }
            after_noise = stem.is_empty() && NOISE_WORDS.contains(&word);
            deforms |= after_noise && word == "def";
            let glued = [("left", 0), ("right", 1), ("左", 0), ("右", 1)];
            if let Some(named) = SIDE_WORDS.iter().position(|words| words.contains(&word)) {
                side = Some(named);
            } else if let Some((rest, named)) =
                glued.iter().find_map(|(prefix, side)| Some((word.strip_prefix(prefix)?, *side)))
            {
                side = Some(named);
                stem.push_str(rest);
            } else if !after_noise {
                stem.push_str(word);
            }
            if TIP_WORDS.contains(&word) {
                marked = Some(Role::Tip);
            } else if HELPER_WORDS.contains(&word) {
                marked = marked.or(Some(Role::Helper));
            }
        }
        let by_part = || ROLE_PARTS.iter().find(|(_, parts)| parts.iter().any(|part| stem.contains(part)));
        let by_ending = || ROLE_ENDINGS.iter().find(|(_, endings)| endings.iter().any(|ending| stem.ends_with(ending)));
        let sided = (side.is_some() && ["hip", "足"].contains(&stem.as_str())).then_some(Role::Thigh);
        let role = marked.or(sided).or_else(|| by_part().or_else(by_ending).map(|(role, _)| *role));
        let is_face = role == Some(Role::Head) && (side.is_some() || stem.ends_with("forehead"));
        Self { side, role: role.filter(|_| !is_face), stem, deforms, numbers }
    }

    /// Whether it names a joint on the way from the hips to the head.
    pub(super) fn is_trunk(&self) -> bool {
        let by_role = matches!(self.role, Some(Role::Pelvis | Role::Spine | Role::Neck | Role::Head));
        self.side.is_none() && (by_role || self.stem.ends_with("chest"))
    }

    /// Whether it names a part beyond the trunk and the limbs, without which a rig is still a humanoid.
    pub(super) fn is_extremity(&self) -> bool {
        match self.role {
            Some(Role::Neck | Role::Head) => true,
            Some(Role::Toe | Role::Finger(_)) => self.side.is_some(),
            Some(_) => false,
            None => self.stem == if self.side.is_some() { "eye" } else { "jaw" },
        }
    }

    /// Whether two names are the same but for namespace, case and punctuation. With `mirrored`, sides must differ.
    pub(crate) fn matches(&self, other: &Self, mirrored: bool) -> bool {
        let side = if mirrored { other.side.map(|side| 1 - side) } else { other.side };
        self.side == side && self.stem == other.stem && self.numbers == other.numbers
    }

    /// Whether it is only a number, as `Bone.017` is.
    pub(crate) fn says_nothing(&self) -> bool {
        NAMELESS_STEMS.contains(&self.stem.as_str())
    }
}

/// Splits at punctuation, at digits, and at changes of case: `LHipJoint2` is l, hip, joint, 2.
fn words(name: &str) -> Vec<String> {
    let characters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (index, &character) in characters.iter().enumerate() {
        let starts_word = index.checked_sub(1).map(|before| characters[before]).is_some_and(|before| {
            let next_is_lower = characters.get(index + 1).is_some_and(|next| next.is_lowercase());
            before.is_ascii_digit() != character.is_ascii_digit()
                || (character.is_uppercase() && (before.is_lowercase() || next_is_lower))
        });
        if starts_word || !character.is_alphanumeric() {
            words.push(String::new());
        }
        if let (true, Some(word)) = (character.is_alphanumeric(), words.last_mut()) {
            word.extend(character.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_and_false_friends() {
        let cases = [
            ("mixamorig1:LeftForeArm", Some(0), Some(Role::Forearm)),
            ("Bip01 R Thigh", Some(1), Some(Role::Thigh)),
            ("DEF-upper_arm.L", Some(0), Some(Role::UpperArm)),
            ("lShldrTwist", Some(0), Some(Role::Twist)),
            ("CC_Base_NeckTwist01", None, Some(Role::Neck)),
            ("Lefthand", Some(0), Some(Role::Hand)),
            ("RightHandIndex1", Some(1), Some(Role::Finger(1))),
            ("ik_foot_l", Some(0), Some(Role::Helper)),
            ("HeadTop_End", None, Some(Role::Tip)),
            ("LHipJoint", Some(0), Some(Role::Helper)),
            ("LeftHip", Some(0), Some(Role::Thigh)),
            ("左手首", Some(0), Some(Role::Hand)),
            ("右足", Some(1), Some(Role::Thigh)),
            ("LeftLeg", Some(0), None),
            ("RightShoulder", Some(1), None),
            ("forehead.L", Some(0), None),
            ("root", None, None),
        ];
        for (text, side, role) in cases {
            let name = Name::parse(text);
            assert_eq!((name.side, name.role), (side, role), "{text}");
        }
    }

    #[test]
    fn matching_ignores_decoration_but_not_numbers_or_sides() {
        let matches = |a, b, mirrored| Name::parse(a).matches(&Name::parse(b), mirrored);
        assert!(matches("mixamorig:Tail_01", "tail1", false));
        assert!(matches("ear.L", "RightEar", true));
        assert!(!matches("ear.L", "RightEar", false));
        assert!(!matches("tail1", "tail2", false));
    }
}
