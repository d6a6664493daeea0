//! UsdSkel as text: a `SkelRoot` that holds a `Skeleton` and its `SkelAnimation`.

use glam::DMat4;

use super::flat::{FlatRig, FlatTrack, FlatTransform};
use super::reduce::{ErrorBound, Path, Reduction};
use super::usd::LayerWriter;
use super::usd::spelling::{identifier, list, push_blend_shapes, push_sample, push_tuple, quoted, tuple};
use super::{Asset, Conversion, Document};
use crate::error::Result;
use crate::model::{Clip, JointKind};

/// About what a joint's rotation and translation take in one frame.
const JOINT_BYTES: usize = 96;

#[derive(Debug)]
pub(crate) enum UsdaWriter {
    /// For a character that came as USD.
    Layer(LayerWriter),
    Flat(FlatWriter),
}

impl UsdaWriter {
    pub(crate) fn new(character: &Asset, conversion: Conversion) -> Result<Self> {
        match &character.document {
            Document::Usd(document) => Ok(Self::Layer(LayerWriter::new(character, document))),
            _ => FlatWriter::new(character, conversion).map(Self::Flat),
        }
    }

    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        match self {
            Self::Layer(writer) => writer.encode(clip),
            Self::Flat(writer) => writer.encode(clip),
        }
    }

    /// A sample holds every joint, so only whole frames can be left out.
    pub(super) fn encode_reduced(&self, clip: &Clip, bound: &ErrorBound) -> Result<(Option<Reduction>, Vec<u8>)> {
        match self {
            Self::Layer(writer) => writer.encode_reduced(clip, bound),
            Self::Flat(writer) => writer.encode_reduced(clip, bound),
        }
    }
}

/// The joints alone, in metres with +Y up.
#[derive(Debug)]
pub(crate) struct FlatWriter {
    rig: FlatRig,
    /// The `joints` attribute, which the skeleton and the animation both have.
    joints: String,
    /// The skeleton's other attributes.
    skeleton: String,
}

impl FlatWriter {
    fn new(character: &Asset, conversion: Conversion) -> Result<Self> {
        let rig = FlatRig::converted(character.rest(), &[JointKind::Bone], conversion)?;
        let mut paths: Vec<String> = Vec::new();
        for (joint, name) in rig.joints.iter().zip(rig.unique_names(identifier)) {
            paths.push(joint.parent.map_or_else(|| name.clone(), |parent| format!("{}/{name}", paths[parent])));
        }
        let joints = format!("uniform token[] joints = {}", list(paths.iter().map(|path| quoted(path))));
        let skeleton = [
            format!(
                "uniform token[] jointNames = {}",
                list(rig.unique_names(str::to_owned).iter().map(|name| quoted(name)))
            ),
            format!("uniform matrix4d[] bindTransforms = {}", list(rig.joints.iter().map(|joint| matrix(joint.rest)))),
            format!("uniform matrix4d[] restTransforms = {}", list(rig.rest_locals().into_iter().map(matrix))),
        ];
        Ok(Self { rig, joints, skeleton: skeleton.join("\n        ") })
    }

    fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        let frames: Vec<u32> = (0..clip.frame_count() as u32).collect();
        self.encode_frames(clip, &frames, &frames)
    }

    fn encode_reduced(&self, clip: &Clip, bound: &ErrorBound) -> Result<(Option<Reduction>, Vec<u8>)> {
        let Some(reduction) = bound.reduce_by_whole_frames(self.rig.node_motion(clip)?) else {
            return Ok((None, self.encode(clip)?));
        };
        let text = self.encode_frames(clip, reduction.frames(Path::Rotation), reduction.frames(Path::Translation))?;
        Ok((Some(reduction), text))
    }

    fn encode_frames(&self, clip: &Clip, rotation_frames: &[u32], translation_frames: &[u32]) -> Result<Vec<u8>> {
        let (tracks, mut locals) = (self.rig.flatten(clip)?, self.rig.rest_locals());
        let Self { joints, skeleton, .. } = self;
        let (name, rate, last_frame) = (identifier(clip.name()), clip.rate(), clip.frame_count() - 1);
        let scales = list(self.rig.joints.iter().map(|_| "(1, 1, 1)".to_owned()));
        let mut text = format!(
            r#"#usda 1.0
(
    defaultPrim = "Character"
    metersPerUnit = 1
    upAxis = "Y"
    startTimeCode = 0
    endTimeCode = {last_frame}
    timeCodesPerSecond = {rate}
    framesPerSecond = {rate}
)

def SkelRoot "Character"
{{
    def Skeleton "Skeleton" (
        prepend apiSchemas = ["SkelBindingAPI"]
    )
    {{
        {joints}
        {skeleton}
        rel skel:animationSource = </Character/Skeleton/{name}>

        def SkelAnimation "{name}"
        {{
            {joints}
            quatf[] rotations.timeSamples = {{
"#
        );
        text.reserve(rotation_frames.len() * locals.len() * JOINT_BYTES);
        for frame in rotation_frames.iter().map(|&frame| frame as usize) {
            push_sample(&mut text, frame, locals.len(), |text, joint| {
                locals[joint] = tracks[joint].at(frame).following(locals[joint]);
                let turn = locals[joint].rotation;
                push_tuple(text, [turn.w, turn.x, turn.y, turn.z]);
            });
        }
        text.push_str("            }\n            float3[] translations.timeSamples = {\n");
        let fixed = |track: &FlatTrack| (!track.may_shift()).then(|| tuple(track.position(0).to_array()));
        let fixed: Vec<Option<String>> = tracks.iter().map(fixed).collect();
        for frame in translation_frames.iter().map(|&frame| frame as usize) {
            push_sample(&mut text, frame, fixed.len(), |text, joint| match &fixed[joint] {
                Some(place) => text.push_str(place),
                None => push_tuple(text, tracks[joint].position(frame).to_array()),
            });
        }
        text.push_str(&format!("            }}\n            half3[] scales = {scales}\n"));
        push_blend_shapes(&mut text, clip);
        text.push_str("        }\n    }\n}\n");
        Ok(text.into_bytes())
    }
}

/// USD's matrices act on row vectors, so its rows are our columns.
fn matrix(placement: FlatTransform) -> String {
    let rows = DMat4::from_rotation_translation(placement.rotation, placement.position).to_cols_array_2d();
    format!("({})", rows.map(tuple).join(", "))
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::formats::flat::fixtures::{awkward, positions};

    fn written() -> (String, Clip) {
        let (character, clip) = awkward();
        (
            String::from_utf8(UsdaWriter::new(&character, Conversion::NONE).unwrap().encode(&clip).unwrap()).unwrap(),
            clip,
        )
    }

    #[test]
    fn names_become_valid_unique_identifiers_and_stay_text() {
        let (text, _) = written();
        let paths = r#"["Upper_Arm", "prop", "Upper_Arm/a_b_____", "prop/Upper_Arm_2", "Upper_Arm/a_b_____/_2_u5DE6"]"#;
        assert!(text.contains(paths), "{text}");
        assert!(text.contains(r#"jointNames = ["Upper Arm", "prop", "a\"b\\\012} {", "Upper_Arm", "2 左"]"#));
        assert!(text.contains(r#"def SkelAnimation "a__clip_""#));
    }

    #[test]
    fn the_samples_put_every_joint_in_place() {
        let (text, clip) = written();
        let numbers =
            |line: &str| line.split(['[', ']', '(', ')', ',', ' ']).filter_map(|word| word.parse().ok()).collect();
        let samples: Vec<Vec<f32>> = text.lines().filter(|line| line.contains(": [")).map(numbers).collect();
        assert_eq!(samples.len(), 2 * 61);
        for frame in 0..61 {
            let mut models: Vec<(Quat, Vec3)> = Vec::new();
            for (joint, (node, parent)) in
                [(1, None), (2, None), (4, Some(0)), (5, Some(1)), (6, Some(2))].into_iter().enumerate()
            {
                let turn = |frame: usize| Quat::from_slice(&[1, 2, 3, 0].map(|at| samples[frame][4 * joint + at]));
                let (above, from) = parent.map_or((Quat::IDENTITY, Vec3::ZERO), |parent: usize| models[parent]);
                models.push((above * turn(frame), from + above * Vec3::from_slice(&samples[61 + frame][3 * joint..])));
                assert!(models[joint].1.distance(positions(&clip, frame)[node]) < 2e-5);
                assert!(turn(frame).dot(turn(frame.saturating_sub(1))) >= 0.0);
            }
        }
    }
}
