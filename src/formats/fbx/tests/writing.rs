//! Writing FBX.

use std::path::Path;

use super::*;
use crate::formats::Document;
use crate::formats::fbx::read::convert;
use crate::model::{Joint, RestPose, Rig, Skeleton};

/// Every bone of `written` is where the bone of that name is in `clip`, in every frame.
#[track_caller]
fn assert_plays_as(written: &Clip, clip: &Clip) {
    assert_eq!(written.frame_count(), clip.frame_count());
    let skeleton = written.rest().skeleton();
    for frame in 0..clip.frame_count() {
        let [found, expected] =
            [written, clip].map(|clip| clip.rest().model_matrices(&clip.locals_at(clip.frame_seconds(frame))));
        for joint in (0..skeleton.len()).filter(|&joint| skeleton.is_bone(joint)) {
            let same = clip.rest().skeleton().find(skeleton.name(joint)).unwrap();
            let [found, expected] = [found[joint], expected[same]].map(Transform::from_matrix);
            assert_near(found.translation, expected.translation);
            assert_turned(found.rotation, expected.rotation);
        }
    }
}

/// The scene as the file states it, with nothing converted.
fn raw(bytes: &[u8]) -> ufbx::SceneRoot {
    ufbx::load_memory(bytes, ufbx::LoadOpts::default()).unwrap()
}

/// Every joint but the first tumbles and drifts at random.
fn tumble(rest: &RestPose, rate: f64, seed: u64) -> Clip {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) * 8.0 - 4.0;
    let mut frames = rest.locals().repeat(12);
    for local in frames.chunks_mut(rest.locals().len()).flat_map(|frame| &mut frame[1..]) {
        (local.translation, local.rotation) = (local.translation + vector(), Quat::from_scaled_axis(vector()));
    }
    Clip::from_frames("tumble", rest, rate, &frames).unwrap()
}

/// `hips` and `spine` under a container.
fn contained(container: Transform, names: [&str; 2]) -> Asset {
    let armature = Joint { kind: JointKind::Container, ..Joint::new("Armature", None) };
    let skeleton = Skeleton::new(vec![armature, Joint::new(names[0], Some(0)), Joint::new(names[1], Some(1))]).unwrap();
    let bone = Transform::new(Vec3::Y * 50.0, Quat::IDENTITY);
    let rest = RestPose::new(skeleton, vec![container, bone, bone]).unwrap();
    Asset::new(Path::new("made"), Rig::new(rest), Vec::new(), Document::Plain(None))
}

#[test]
fn an_fbx_character_keeps_its_axes_units_and_rotation_properties() {
    for (seed, order) in ["0", "1", "2", "3", "4", "5"].into_iter().enumerate() {
        let mut file = File::chain(&[
            ("PreRotation", "10,20,30"),
            ("PostRotation", "40,50,60"),
            ("RotationOrder", order),
            ("Lcl Rotation", "5,6,7"),
        ]);
        file.settings = [&Z_UP[..], &[("UnitScaleFactor", "2.54")]].concat();
        let asset = file.load();
        let clip = tumble(asset.rest(), [30.0, 12.5, 30.0 / 1.001][seed % 3], seed as u64);
        let bytes = write(&asset, std::slice::from_ref(&clip));
        let back = read(&bytes);
        assert_eq!((back.rig.skeleton(), back.clips[0].rate()), (asset.rig.skeleton(), clip.rate()));
        assert_plays_as(&back.clips[0], &clip);

        let scene = raw(&bytes);
        assert_eq!((scene.settings.axes.up, scene.nodes.len()), (ufbx::CoordinateAxis::PositiveZ, 4));
        assert!((scene.settings.unit_meters - 0.0254).abs() < 1e-9);
        let spine = &scene.nodes[2];
        assert_eq!((spine.rotation_order as usize, spine.local_transform.translation.y), (seed, 100.0));
        assert_near(convert::vector(spine.euler_rotation).as_vec3(), Vec3::new(5.0, 6.0, 7.0));
    }
}

#[test]
fn a_scaled_armature_is_folded_away_and_its_motion_kept() {
    let armature = Transform { scale: Vec3::splat(0.01), ..Transform::new(Vec3::X, Quat::from_rotation_x(1.0)) };
    let asset = contained(armature, ["hips", "spine"]);
    let mut frames = asset.rest().locals().repeat(2);
    (frames[3].translation, frames[3].rotation) = (Vec3::Z, Quat::from_rotation_y(2.0));
    for clip in [tumble(asset.rest(), 30.0, 1), Clip::from_frames("carried", asset.rest(), 30.0, &frames).unwrap()] {
        let bytes = write(&asset, std::slice::from_ref(&clip));
        assert_plays_as(&read(&bytes).clips[0], &clip);
        let scene = raw(&bytes);
        assert_eq!(scene.nodes.iter().map(|node| &*node.element.name).collect::<Vec<_>>(), ["", "hips", "spine"]);
        assert!((scene.nodes[2].local_transform.translation.y - 50.0).abs() < 1e-4);
        assert!((scene.nodes[1].local_transform.scale.x - 1.0).abs() < 1e-9);
    }
}

#[test]
fn a_stretching_or_mirroring_container_stays_as_a_null() {
    for scale in [Vec3::new(0.01, 0.02, 0.01), Vec3::new(-0.01, 0.01, 0.01)] {
        let asset = contained(Transform { scale, ..Transform::IDENTITY }, ["hips", "spine"]);
        let clip = tumble(asset.rest(), 30.0, 2);
        let back = read(&write(&asset, std::slice::from_ref(&clip)));
        assert_eq!(names(&back, JointKind::Container), ["RootNode", "Armature"]);
        assert_plays_as(&back.clips[0], &clip);
    }
}

#[test]
fn angles_pass_through_gimbal_lock_and_whole_turns_without_a_jump() {
    let asset = File::chain(&[]).load();
    let at = |frame: f32| {
        Quat::from_rotation_z(0.3) * Quat::from_rotation_y((frame * 10.0).to_radians()) * Quat::from_rotation_x(0.7)
    };
    let mut frames = asset.rest().locals().repeat(80);
    frames.chunks_mut(4).enumerate().for_each(|(frame, locals)| locals[2].rotation = at(frame as f32));
    let clip = Clip::from_frames("roll", asset.rest(), 30.0, &frames).unwrap();
    let scene = raw(&write(&asset, &[clip]));
    for halves in 0..158 {
        let frame = f64::from(halves) / 2.0;
        let between = scene.nodes[2].evaluate_transform(&scene.anim_stacks[0].anim, frame / 30.0);
        assert_turned(convert::transform(between).rotation, at(frame as f32));
    }
}

#[test]
fn a_joint_keeps_to_the_shortest_arc_between_keys_near_gimbal_lock() {
    let asset = File::chain(&[]).load();
    let key_count = |miss_degrees: f32| {
        // A sweep that passes the pole at this distance, where the outer angles swing by half a turn.
        let at = |frame: f32| {
            Quat::from_rotation_x(miss_degrees.to_radians()) * Quat::from_rotation_y((71.0 + 4.0 * frame).to_radians())
        };
        let mut frames = asset.rest().locals().repeat(10);
        frames.chunks_mut(4).enumerate().for_each(|(frame, locals)| locals[2].rotation = at(frame as f32));
        let scene = raw(&write(&asset, &[Clip::from_frames("sweep", asset.rest(), 30.0, &frames).unwrap()]));
        for frame in (0..=9 * 7).map(|sevenths| f64::from(sevenths) / 7.0) {
            let found = scene.nodes[2].evaluate_transform(&scene.anim_stacks[0].anim, frame / 30.0);
            let apart = crate::math::degrees_between(convert::transform(found).rotation, at(frame as f32));
            assert!(apart < 0.15, "{apart}° off at frame {frame}, {miss_degrees}° from the pole");
        }
        scene.anim_curves.iter().map(|curve| curve.keyframes.len()).max().unwrap()
    };
    let counts = [0.01, 0.3, 2.0].map(key_count);
    assert!(counts[2] > 10 && counts.iter().all(|&count| count < 40), "{counts:?}");
    assert_eq!(key_count(60.0), 10, "far from the pole no key is added");
}

#[test]
fn each_clip_is_a_take_and_names_stay_text() {
    let asset = contained(Transform::IDENTITY, ["a \"b\" {c}\n歩く", "x\0\u{1}Model"]);
    let clips = [1, 2].map(|seed| tumble(asset.rest(), 30.0, seed));
    let back = read(&write(&asset, &clips));
    assert_eq!(names(&back, JointKind::Bone), ["a \"b\" {c}\n歩く", "x__Model"]);
    assert_eq!(back.clips.iter().map(Clip::name).collect::<Vec<_>>(), ["tumble", "tumble_2"]);
    assert_turned(back.clips[1].locals_at(0.1)[2].rotation, clips[1].locals_at(0.1)[2].rotation);

    let foreign = File::character().load().clips;
    let writer = FbxWriter::new(&asset, Conversion::NONE).unwrap();
    assert_says(&writer.encode(&foreign).unwrap_err(), ErrorKind::Mismatch, "skeleton");
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_clips_play_the_same_as_fbx() {
    let files = [
        "fbx/mixamo_walking.fbx",
        "fbx/motionbuilder_biped_walk.fbx",
        "fbx/maya_kenney_character.fbx",
        "gltf/mixamo_soldier.glb",
    ];
    for asset in files.map(real) {
        assert_plays_as(&read(&write(&asset, &asset.clips[..1])).clips[0], &asset.clips[0]);
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn an_unreal_clip_on_its_mannequin_keeps_names_units_and_local_rotations() {
    let (walk, mannequin) = (real("fbx/ue4_walk.fbx"), real("fbx/ue4_mannequin.fbx"));
    let (clip, skeleton) = (&walk.clips[0], mannequin.rig.skeleton());
    let tracks = skeleton
        .joints()
        .iter()
        .map(|joint| walk.rig.skeleton().find(joint.name()).map(|same| clip.tracks()[same].clone()));
    let on_mannequin =
        Clip::new("walk", mannequin.rest().clone(), tracks.map(Option::unwrap_or_default).collect()).unwrap();
    let bytes = write(&mannequin, &[on_mannequin]);
    assert_eq!(read(&bytes).rig.skeleton(), skeleton);

    let scene = raw(&bytes);
    assert_eq!(
        (scene.settings.axes.up, scene.settings.unit_meters, scene.bones.len()),
        (ufbx::CoordinateAxis::PositiveZ, 0.01, 68)
    );
    assert!(scene.empties.is_empty(), "Unreal would make a bone of a null that has an attribute");
    for node in scene.nodes.iter().filter(|node| node.bone.is_some()) {
        let expected = clip.locals_at(0.5)[walk.rig.skeleton().find(&node.element.name).unwrap()];
        let found = convert::transform(node.evaluate_transform(&scene.anim_stacks[0].anim, 0.5));
        assert_turned(found.rotation, expected.rotation);
    }
}
