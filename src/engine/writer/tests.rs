use glam::{Quat, Vec3};

use crate::demo::{Action, Build, Humanoid};
use crate::engine::Source;
use crate::math::degrees_between;
use crate::model::{Rig, Transform};
use crate::plan::Character;
use crate::rig::stated::vrm_bones;
use crate::{Asset, Backend, Clip, Engine, Format, Settings, Target};

/// A walk on the character: its file, the clip that was written, and its notes.
fn written(character: &Asset, format: Format) -> (Vec<u8>, Clip, String) {
    let actor = Humanoid::new(Build::ORDINARY);
    let walk = actor.asset(vec![actor.clip(Action::Walk, 0.2, 30.0)]);
    let target = Target::new(character.clone(), Settings { format: Some(format), ..Settings::default() }).unwrap();
    let mut clips = Engine::new(Backend::Reference).unwrap().retarget(&walk, &target).unwrap();
    let notes = target.prepare(&Source::new(&walk, Some(&walk.clips[0]))).unwrap()[0].notes.join("\n");
    (target.encode(&clips).unwrap(), clips.remove(0), notes)
}

fn read(bytes: &[u8], name: &str) -> Asset {
    Asset::from_bytes(bytes, name, &Default::default()).unwrap()
}

fn model(clip: &Clip, locals: &[Transform], joint: &str) -> Transform {
    Transform::from_matrix(clip.rest().model_matrices(locals)[clip.rest().skeleton().find(joint).unwrap()])
}

/// The ordinary body with no stated unit or axes.
fn unstated(metres_per_unit: f32, turn: Quat) -> Asset {
    let rest = Humanoid::new(Build::ORDINARY).asset(Vec::new()).rest().clone();
    let mut locals = rest.locals().to_vec();
    locals.iter_mut().for_each(|local| local.translation = turn * local.translation / metres_per_unit);
    Asset::from_rest("mocap", rest.posed(locals).unwrap())
}

#[test]
fn fbx_and_usda_are_in_the_space_that_they_declare() {
    let (_, plain, notes) = written(&unstated(1.0, Quat::IDENTITY), Format::Fbx);
    assert!(!notes.contains("unit"), "{notes}");
    let z_up = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    for (metres_per_unit, turn, words) in [
        (0.01, Quat::IDENTITY, "centimetres with +Y up"),
        (0.0254, z_up, "inches with +Z up"),
        (0.001, z_up.inverse(), "millimetres with -Z up"),
        (0.056, z_up, "cm (for an adult's legs) with +Z up"),
    ] {
        let character = unstated(metres_per_unit, turn);
        let (fbx, _, notes) = written(&character, Format::Fbx);
        assert!(notes.contains("converted from") && notes.contains(words), "{notes}");
        let back = &read(&fbx, "a.fbx").clips[0];
        for joint in ["Hips", "LeftHand", "RightFoot"] {
            let [found, expected] = [back, &plain].map(|clip| model(clip, &clip.locals_at(0.1), joint));
            assert!(found.translation.distance(expected.translation) < 1e-3, "{words}: {found:?}");
            assert!(found.scale.abs_diff_eq(Vec3::splat(0.01), 1e-6), "no bone is scaled");
        }

        let usda = String::from_utf8(written(&character, Format::Usda).0).unwrap();
        let first_key = usda.split_once("translations.timeSamples").unwrap().1.split(['(', ')']).nth(1).unwrap();
        let hips: Vec<f32> = first_key.split(", ").map(|number| number.parse().unwrap()).collect();
        assert!(Vec3::from_slice(&hips).distance(model(&plain, &plain.locals_at(0.0), "Hips").translation) < 1e-3);

        let notes = written(&character, Format::Glb).2;
        assert!(notes.contains("keeps the target's own space") && notes.contains(words), "{notes}");
    }
}

#[test]
fn a_vrma_rests_as_its_avatar_does_and_uses_its_map() {
    // Arms down, a little off the floor, and with a map that a body found by its shape would not have.
    let plain = Humanoid::new(Build { spine_joints: 3, ..Build::STOCKY }).asset(Vec::new());
    let body = Character::of(&plain).unwrap().humanoid.unwrap();
    let map = vrm_bones(&body).into_iter().filter(|(name, _)| *name != "upperChest");
    let humanoid: Vec<(String, usize)> = map.map(|(name, joint)| (name.to_owned(), joint)).collect();
    let mut locals = plain.rest().locals().to_vec();
    locals[body.pelvis].translation.y += 0.2;
    let rig = Rig { humanoid: humanoid.clone(), ..Rig::new(plain.rest().posed(locals).unwrap()) };
    let avatar = Asset { rig, ..plain };

    let (bytes, _, notes) = written(&avatar, Format::Vrma);
    let back = read(&bytes, "a.vrma");
    assert_eq!(back.rig.humanoid.len(), humanoid.len());
    let [own, found] = [&avatar, &back].map(|asset| asset.rest().to_rigid());
    for (name, joint) in humanoid {
        let node = back.rig.humanoid.iter().find(|bone| bone.0 == name).unwrap().1;
        assert!(own.at(joint).distance(found.at(node)) < 1e-5, "{name}");
        assert!(degrees_between(own.rotation(joint), found.rotation(node)) < 0.01, "{name}");
    }
    assert!(notes.contains("VRMA has no bone for `Spine2`:"), "{notes}");
}

#[test]
fn any_other_character_is_given_a_t_pose() {
    let (bytes, _, notes) = written(&Humanoid::new(Build::STOCKY).asset(Vec::new()), Format::Vrma);
    let clip = &read(&bytes, "a.vrma").clips[0];
    let arm = model(clip, &[], "LeftHand").translation - model(clip, &[], "LeftArm").translation;
    assert!(arm.normalize().distance(Vec3::X) < 1e-4 && !notes.contains("VRMA"), "{arm} {notes}");
}
