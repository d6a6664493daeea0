//! The library as a program with no files uses it. What it gives from memory must be what it gives from files.

use std::error::Error as _;
use std::io;

use rigshift::crowd::Skin;
use rigshift::glam::{Quat, Vec3};
use rigshift::quality::Judge;
use rigshift::settings::ops::RetargetOp;
use rigshift::settings::{Route, TargetRest, Trim};
use rigshift::{
    Asset, Backend, Clip, Engine, ErrorKind, JointMap, JointMode, Limits, RestPose, Settings, Target, Transform,
};
use serde_json::{Value, json};

use crate::support::{Sandbox, bvh};

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn hero(settings: Settings) -> Target {
    Target::new(Asset::demo_character(1), settings).unwrap()
}

fn walk_on(target: &Target) -> Clip {
    let source = Asset::demo_clips();
    target.bake(&source, &source.clips()[0]).unwrap()
}

/// The most that any joint's local rotation differs, roughly in radians.
fn gap(one: &Clip, other: &Clip) -> f32 {
    let [one, other] = [one, other].map(|clip| clip.to_frames().unwrap());
    assert_eq!(one.len(), other.len());
    let apart = |(a, b): (&Transform, &Transform)| 2.0 * (a.rotation.conjugate() * b.rotation).xyz().length();
    one.iter().zip(&other).map(apart).fold(0.0, f32::max)
}

/// The locals of a rest, with every joint whose name has `word` in it turned.
fn bent(rest: &RestPose, word: &str) -> Vec<Transform> {
    let mut locals = rest.locals().to_vec();
    for (local, joint) in locals.iter_mut().zip(rest.skeleton().joints()) {
        if joint.name().to_lowercase().contains(word) {
            local.rotation *= Quat::from_rotation_x(0.3);
        }
    }
    assert!(locals != rest.locals(), "no joint has `{word}` in its name");
    locals
}

/// A file that holds one pose of an asset's skeleton.
fn pose_file(sandbox: &Sandbox, name: &str, asset: &Asset, locals: &[Transform]) -> std::path::PathBuf {
    let clip = Clip::from_frames("pose", asset.rest(), 30.0, locals).unwrap();
    sandbox.write(name, Target::new(asset.clone(), Settings::default()).unwrap().encode(&[clip]).unwrap());
    sandbox.path(name)
}

#[test]
fn typed_ops_are_a_retargeters_ops() {
    let with_ops = |ops| Target::new(Asset::demo_character(1), settings(|settings| settings.ops = Some(ops)));
    let ik = walk_on(&hero(settings(|settings| settings.route = Some(Route::Ik))));
    assert_eq!(gap(&walk_on(&with_ops(RetargetOp::default_stack()).unwrap()), &ik), 0.0);

    let mut ops = RetargetOp::default_stack();
    ops.retain(|op| !matches!(op, RetargetOp::FootPlanting(_) | RetargetOp::Floor(_)));
    let sandbox = Sandbox::new();
    let tables =
        ["pelvis_motion", "fk_chains", "hand_goals", "ik_chains"].map(|op| format!("[[ops]]\nop = \"{op}\"\n"));
    sandbox.write("stack.toml", tables.concat());
    let filed = settings(|all| (all.route, all.retargeter) = (Some(Route::Ik), Some(sandbox.path("stack.toml"))));
    let unplanted = walk_on(&with_ops(ops.clone()).unwrap());
    assert_eq!(gap(&unplanted, &walk_on(&hero(filed))), 0.0);
    assert!(gap(&unplanted, &ik) > 1e-3);

    let Some(RetargetOp::IkChains(chains)) = ops.last_mut() else { panic!("the stack ends in its solver") };
    chains.weight = 2.0;
    assert_eq!(with_ops(ops).unwrap_err().cause(), "in `ops`, op 4: `weight` must be from 0 to 1, not 2");
}

#[test]
fn a_profile_with_ops_is_saved_with_them() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("ops.toml", "target = \"hero.glb\"\n[[ops]]\nop = \"fk_chains\"\n");
    let clip = &sandbox.names("clips")[0];
    sandbox.run(&format!("plan clips/{clip} --profile ops.toml --save saved.toml")).exits(0);
    let [stated, saved] = ["ops.toml", "saved.toml"].map(|name| Settings::load(sandbox.path(name)).unwrap().ops);
    assert!(stated.is_some() && stated == saved);
}

#[test]
fn a_joint_map_goes_with_automatic_alignment() {
    let (source, character) = (Asset::demo_clips(), Asset::demo_character(1));
    let mapped =
        |map: &JointMap| Target::builder(character.clone(), Settings::default()).joint_map(map.clone()).build();
    let mut map = JointMap::humanoid(source.rest(), character.rest()).unwrap();
    let automatic = walk_on(&hero(Settings::default()));
    assert!(gap(&walk_on(&mapped(&map).unwrap()), &automatic) < 1e-5);

    let joints = character.rest().skeleton().joints();
    let head = joints.iter().position(|joint| joint.name().to_lowercase().ends_with("head")).unwrap();
    let driver = source.rest().skeleton().joints()[map.get(head).unwrap().0].name();
    map.set(joints[head].name(), driver, JointMode::Ignored).unwrap();
    let (stiff, rest) = (walk_on(&mapped(&map).unwrap()), character.rest().locals()[head].rotation);
    let rests =
        |clip: &Clip| clip.rotations(head).is_none_or(|keys| keys.iter().all(|key| key.abs_diff_eq(rest, 1e-5)));
    assert!(rests(&stiff) && !rests(&automatic));
    assert!((0..joints.len()).all(|joint| joint == head || stiff.rotations(joint) == automatic.rotations(joint)));

    let other = Asset::from_bytes(bvh(2, 0).as_bytes(), "other.bvh", &Limits::default()).unwrap();
    let foreign = JointMap::new(source.rest().skeleton(), other.rest().skeleton());
    assert_eq!(mapped(&foreign).unwrap_err().kind(), ErrorKind::Mismatch);
}

#[test]
fn a_given_rest_pose_is_used_though_it_is_not_restful() {
    let (source, character) = (Asset::demo_clips(), Asset::demo_character(1));
    let mut locals = source.rest().locals().to_vec();
    let thigh = source.rest().skeleton().find("LeftUpLeg").unwrap();
    locals[thigh].rotation = Quat::from_rotation_x(-1.0);
    let striding = RestPose::new(source.rest().skeleton().clone(), locals).unwrap();
    let given = Target::builder(character, Settings::default()).source_rest(striding).build().unwrap();
    assert!(gap(&walk_on(&given), &walk_on(&hero(Settings::default()))) > 0.01);
}

#[test]
fn rest_poses_from_memory_are_those_from_files() {
    let (sandbox, source, character) = (Sandbox::new(), Asset::demo_clips(), Asset::demo_character(1));
    let builder = || Target::builder(character.clone(), Settings::default());
    let [theirs, ours] = [&source, &character].map(|asset| asset.rest().posed(bent(asset.rest(), "neck")).unwrap());
    let source_file = pose_file(&sandbox, "source.glb", &source, theirs.locals());
    let target_file = pose_file(&sandbox, "target.glb", &character, ours.locals());
    let cases = [
        (builder().source_rest(theirs), settings(|all| all.source_rest = Some(source_file))),
        (builder().target_rest(ours), settings(|all| all.target_rest = Some(TargetRest::File(target_file)))),
    ];
    for (given, named) in cases {
        let given = walk_on(&given.build().unwrap());
        assert!(gap(&given, &walk_on(&hero(named))) < 1e-4);
        assert!(gap(&given, &walk_on(&hero(Settings::default()))) > 0.1);
    }
}

#[test]
fn a_hand_pose_from_memory_fills_the_fingers() {
    let character = Asset::demo_character(1);
    let source = Asset::from_bytes(bvh(20, 0).as_bytes(), "swing.bvh", &Limits::default()).unwrap();
    let mut pose = character.rest().pose();
    pose.locals_mut().copy_from_slice(&bent(character.rest(), "index"));
    let builder = || Target::builder(character.clone(), Settings::default());
    let frames =
        builder().hand_pose(pose.clone()).build().unwrap().bake(&source, &source.clips()[0]).unwrap().to_frames();
    for ((baked, posed), rest) in frames.unwrap().iter().zip(pose.locals()).zip(character.rest().locals()) {
        assert!(posed == rest || baked.rotation.dot(posed.rotation).abs() > 0.999_99);
    }
    assert_eq!(builder().hand_pose(source.rest().pose()).build().unwrap_err().kind(), ErrorKind::Mismatch);
}

#[test]
fn a_skin_from_memory_is_judged_and_written() {
    let filed = hero(Settings::default());
    let (skin, rest) = (Skin::of(&filed).unwrap(), filed.asset().rest().clone());
    let joints: Vec<[u32; 4]> =
        skin.influences.iter().map(|bones| bones.map(|bone| skin.bones[bone as usize].0 as u32)).collect();
    let (bone, inverse_bind) = skin.bones[0];
    let to_model = rest.model_matrices(&[])[bone] * inverse_bind;
    let positions: Vec<Vec3> = skin.positions.iter().map(|&position| to_model.transform_point3(position)).collect();
    let bare = Asset::from_rest("hero", rest);
    let skinned = |positions: &[Vec3], joints: &[[u32; 4]], weights: &[[f32; 4]], triangles: &[[u32; 3]]| {
        bare.clone().with_skin(positions, joints, weights, triangles)
    };
    let own = skinned(&positions, &joints, &skin.weights, &skin.triangles).unwrap();

    let (walk, engine) = (walk_on(&filed), Engine::new(Backend::Cpu).unwrap());
    let depth = |asset: &Asset| {
        let judge = Judge::new(Target::new(asset.clone(), Settings::default()).unwrap()).unwrap();
        judge.measure(&engine, &walk).unwrap().reading("penetration_cm").unwrap().value().ok()
    };
    assert_eq!(depth(&bare), None);
    assert!((depth(&own).unwrap() - depth(filed.asset()).unwrap()).abs() < 0.01);
    let glb = Target::new(own, settings(|all| all.with_mesh = Some(true))).unwrap().encode(&[walk]).unwrap();
    let read = Target::new(Asset::from_bytes(&glb, "hero.glb", &Limits::default()).unwrap(), Settings::default());
    assert_eq!(Skin::of(&read.unwrap()).unwrap().triangles.len(), skin.triangles.len());

    let (at, bound, whole, triangle) = ([Vec3::X; 3], [[0; 4]; 3], [[1.0; 4]; 3], [[0, 1, 2]]);
    for (result, words) in [
        (skinned(&at, &bound[1..], &whole, &triangle), "3 positions have 2 sets"),
        (skinned(&at, &bound, &whole, &[]), "no triangle"),
        (skinned(&at, &bound, &whole, &[[0, 1, 3]]), "vertex 3 of 3"),
        (skinned(&at, &[[9999; 4]; 3], &whole, &triangle), "joint 9999"),
        (skinned(&at, &bound, &[[0.0; 4]; 3], &triangle), "no weight"),
        (skinned(&at, &bound, &[[f32::NAN; 4]; 3], &triangle), "not finite"),
        (skinned(&[Vec3::NAN; 3], &bound, &whole, &triangle), "not finite"),
    ] {
        assert!(result.is_err_and(|error| error.cause().contains(words)), "{words}");
    }
}

#[test]
fn a_resolver_gives_side_files_and_the_disk_is_left_alone() {
    let with_mesh = || settings(|all| all.with_mesh = Some(true));
    let glb = hero(with_mesh()).encode(&[]).unwrap();
    let json_end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut gltf: Value = serde_json::from_slice(&glb[20..json_end]).unwrap();
    gltf["images"] = json!([{"uri": "maps/skin.png"}]);
    let (sandbox, image) = (Sandbox::new(), b"\x89PNG from the resolver");
    sandbox.write("maps/skin.png", b"\x89PNG from the disk");
    let mut read = |buffer: &str, has_image: bool| {
        gltf["buffers"][0]["uri"] = buffer.into();
        let resolver = |name: &str| match name {
            "my hero.bin" => Ok(glb[json_end + 8..].to_vec()),
            "maps/skin.png" if has_image => Ok(image.to_vec()),
            "../up.bin" => panic!("asked for a file outside the folder"),
            _ => Err(io::ErrorKind::NotFound.into()),
        };
        Asset::from_bytes_with_resolver(
            gltf.to_string().as_bytes(),
            sandbox.path("hero.gltf"),
            &Limits::default(),
            resolver,
        )
    };
    let written = |asset: Asset| Target::new(asset, with_mesh()).unwrap().encode(&[]);
    let whole = written(read("my%20hero.bin", true).unwrap()).unwrap();
    assert!(whole.windows(image.len()).any(|bytes| bytes == image));

    let lacking = read("my%20hero.bin", false).unwrap();
    let notes = walk_on(&Target::new(lacking.clone(), Settings::default()).unwrap()).notes().join("\n");
    assert!(notes.contains("in the target, the image `maps/skin.png` cannot be read"), "{notes}");
    assert_eq!(written(lacking).unwrap_err().kind(), ErrorKind::Io);
    let absent = read("absent.bin", true).unwrap_err();
    assert_eq!(absent.source().unwrap().downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::NotFound);
    assert_eq!(read("../up.bin", true).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn tracks_and_contacts_come_out_in_bulk() {
    let trimmed = settings(|all| (all.trim, all.with_contacts) = (Trim::new(0.0, 1.0).ok(), Some(true)));
    let walk = walk_on(&hero(Settings::default().overridden_for("walk", trimmed)));
    assert!((walk.duration_seconds() - 1.0).abs() < 1e-6);
    let (frames, mut pose) = (walk.to_frames().unwrap(), walk.rest().pose());
    assert_eq!(frames.len(), walk.frame_count() * pose.locals().len());
    for (frame, locals) in frames.chunks(pose.locals().len()).enumerate() {
        walk.sample(frame as f64 / walk.rate(), &mut pose).unwrap();
        assert_eq!(locals, pose.locals());
    }
    assert_eq!((walk.contacts_per_frame(), walk.contacts().len()), (4, 4 * walk.frame_count()));
    assert!(walk.contacts().contains(&true) && walk.contacts().contains(&false));
    let plain = walk_on(&hero(Settings::default()));
    assert_eq!((plain.contacts_per_frame(), plain.contacts().len(), plain.rotations(usize::MAX)), (0, 0, None));

    let own = Asset::from_rest("own", walk.rest().clone()).with_clips(vec![walk]).unwrap();
    assert_eq!(Engine::new(Backend::Cpu).unwrap().retarget(&own, &hero(Settings::default())).unwrap().len(), 1);
    assert_eq!(Asset::demo_clips().with_clips(vec![plain]).unwrap_err().kind(), ErrorKind::Mismatch);
}

#[test]
fn errors_name_settings_and_the_command_line_names_flags() {
    let error = Target::new(Asset::demo_character(1), settings(|all| all.avoid_body = Some(true))).unwrap_err();
    assert!(error.cause().ends_with("add `route = \"ik\"`"), "{error}");
    Sandbox::with_clips(1)
        .run("run clips --target hero.glb --out out --avoid-body")
        .exits(2)
        .complains("add --route ik");
    assert!(Asset::load("absent.bvh").unwrap_err().source().unwrap().is::<io::Error>());
    assert!(Settings::from_json("{").unwrap_err().source().unwrap().is::<serde_json::Error>());
}

/// Holds an engine's batch to single bakes, of which some fail.
pub fn check_batch(engine: &Engine) {
    let library =
        [Asset::demo_clips(), Asset::from_bytes(bvh(9, 0).as_bytes(), "short.bvh", &Limits::default()).unwrap()];
    let clips = [
        (&library[0], &library[0].clips()[0]),
        (&library[1], &library[1].clips()[0]),
        (&library[0], &library[0].clips()[1]),
    ];
    // The targets differ in how they read a source, and the second's trim leaves nothing of the short clip.
    let late = settings(|all| (all.trim, all.source_fps) = (Trim::new(0.5, 9.0).ok(), Some(25.0)));
    let targets =
        [hero(settings(|all| all.route = Some(Route::Ik))), Target::new(Asset::demo_character(2), late).unwrap()];
    let batch = engine.bake_batch(&clips, &targets.each_ref()).unwrap();
    let fared: Vec<Vec<bool>> = batch.iter().map(|row| row.iter().map(Result::is_ok).collect()).collect();
    assert_eq!(fared, [[true, true], [true, false], [true, true]]);
    for ((source, clip), row) in clips.into_iter().zip(batch) {
        for (target, baked) in targets.iter().zip(row) {
            match (baked, target.bake(source, clip)) {
                (Ok(one), Ok(other)) => assert!(gap(&one, &other) < 1e-3 && one.notes() == other.notes()),
                (one, other) => assert_eq!(one.err(), other.err()),
            }
        }
    }
    assert!(engine.bake_batch(&[], &targets.each_ref()).unwrap().is_empty());
}

#[test]
fn a_batch_is_its_single_bakes_on_every_back_end() {
    for backend in [Backend::Cpu, Backend::Reference, Backend::Gpu] {
        check_batch(&Engine::new(backend).unwrap());
    }
}
