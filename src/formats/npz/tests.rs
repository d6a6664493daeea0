use std::f32::consts::FRAC_PI_2;

use glam::{Mat3, Quat, Vec3};
use zip::CompressionMethod::{Deflated, Stored};

use super::NpzWriter;
use super::archive::{Archive, pack};
use super::array::{Array, encode, encode_floats, encode_texts};
use crate::formats::flat::fixtures::{awkward, positions};
use crate::formats::sweep::{check_valid, sweep, sweep_cuts, sweep_packed};
use crate::math::degrees_between;
use crate::model::{RestPose, Transform};
use crate::{Asset, Error, ErrorKind, Limits, layouts};

type Arrays = Vec<(&'static str, Vec<u8>)>;

fn read(arrays: &Arrays) -> Result<Asset, Error> {
    Asset::from_bytes(&pack(arrays, Deflated).unwrap(), "clip.npz", &Limits::default())
}

fn only(arrays: &Arrays, names: &[&str]) -> Arrays {
    arrays.iter().filter(|(name, _)| names.contains(name)).cloned().collect()
}

fn with(arrays: &Arrays, name: &'static str, array: Vec<u8>) -> Arrays {
    arrays.iter().filter(|other| other.0 != name).cloned().chain([(name, array)]).collect()
}

fn doubles(shape: &[usize], numbers: &[f32]) -> Vec<u8> {
    encode("<f8", shape, numbers.iter().flat_map(|&number| (number as f64).to_le_bytes()))
}

/// Random poses of a rest as Kimodo saves them, and each frame's joint positions. `leading` ends with the frames.
fn kimodo(rest: &RestPose, leading: &[usize]) -> (Arrays, Vec<Vec<Vec3>>) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut vector = || Vec3::from_array([(); 3].map(|()| random.f32() - 0.5));
    let (mut local, mut global, mut frames) = (Vec::new(), Vec::new(), Vec::<Vec<Vec3>>::new());
    for _ in 0..leading.iter().product() {
        let turn = |rest: &Transform| Transform::new(rest.translation, Quat::from_scaled_axis(4.0 * vector()));
        let mut pose: Vec<Transform> = rest.locals().iter().map(turn).collect();
        pose[0].translation += vector();
        let models = rest.model_matrices(&pose);
        local.extend(pose.iter().flat_map(|local| Mat3::from_quat(local.rotation).transpose().to_cols_array()));
        global.extend(models.iter().flat_map(|model| Mat3::from_mat4(*model).transpose().to_cols_array()));
        frames.push(models.iter().map(|model| model.w_axis.truncate()).collect());
    }
    let (joints, shape) = (rest.skeleton().len(), |trailing: &[usize]| [leading, trailing].concat());
    let roots: Vec<Vec3> = frames.iter().map(|frame| frame[0]).collect();
    let arrays = vec![
        ("local_rot_mats", encode_floats(&shape(&[joints, 3, 3]), &local)),
        ("global_rot_mats", encode_floats(&shape(&[joints, 3, 3]), &global)),
        ("posed_joints", encode_floats(&shape(&[joints, 3]), bytemuck::cast_slice(&frames.concat()))),
        ("root_positions", encode_floats(&shape(&[3]), bytemuck::cast_slice(&roots))),
        ("foot_contacts", encode("|b1", &shape(&[4]), [1, 0, 0, 1].repeat(frames.len()))),
    ];
    (arrays, frames)
}

fn assert_in_place(asset: &Asset, frames: &[Vec<Vec3>], metres: f32) {
    let read = asset.clips.iter().flat_map(|clip| (0..clip.frame_count()).map(|frame| positions(clip, frame)));
    assert_eq!(read.clone().count(), frames.len());
    assert!(read.zip(frames).all(|(read, frame)| read.iter().zip(frame).all(|(a, b)| a.distance(*b) < metres)));
    assert_eq!(asset.warnings, [""; 0]);
}

/// Two frames of someone upright in a Z-up world, with the left knee and the first finger joint bent.
fn amass(width: usize, first_finger: usize) -> Arrays {
    let mut row = vec![0.0; 165];
    (row[0], row[3 * 4], row[3 * first_finger + 2]) = (FRAC_PI_2, 0.5, -0.25);
    vec![
        ("poses", doubles(&[2, width], &row[..width].repeat(2))),
        ("root_orient", doubles(&[2, 3], &row[..3].repeat(2))),
        ("pose_body", doubles(&[2, 63], &row[3..66].repeat(2))),
        ("pose_hand", doubles(&[2, 90], &row[75..].repeat(2))),
        ("trans", doubles(&[2, 3], &[0.0, 0.0, 0.9, 1.0, 2.0, 0.9])),
        ("mocap_framerate", doubles(&[], &[120.00005])),
        ("markers", encode("|O", &[], *b"\x80\x03cos\nsystem\n")),
    ]
}

#[test]
fn every_kimodo_variant_puts_the_joints_where_they_were() {
    let variants =
        [["global_rot_mats", "posed_joints"], ["local_rot_mats", "posed_joints"], ["local_rot_mats", "root_positions"]];
    for rest in [layouts::soma30(), layouts::soma77(), layouts::smplx22()] {
        for (leading, keys) in
            [&[3][..], &[1, 3], &[2, 3]].into_iter().flat_map(|leading| variants.map(|keys| (leading, keys)))
        {
            let (arrays, frames) = kimodo(&rest, leading);
            let asset = read(&only(&arrays, &keys)).unwrap();
            assert_in_place(&asset, &frames, 1e-5);
            assert_eq!((asset.clips.len(), asset.clips[0].rate()), (frames.len() / 3, 30.0));
            assert_eq!(asset.rig.average_body, rest.skeleton().len() == 22 && keys[1] == "root_positions");
        }
    }
}

#[test]
fn soma30_gains_knuckles_and_keeps_its_own_bone_lengths() {
    let standard = layouts::soma30();
    let asset = read(&kimodo(&standard, &[2]).0).unwrap();
    assert_eq!(asset.rest().fingerprint(), layouts::soma30_with_knuckles().fingerprint());

    let halve = |local: &Transform| Transform::new(local.translation / 2.0, Quat::IDENTITY);
    let (arrays, frames) = kimodo(&standard.posed(standard.locals().iter().map(halve).collect()).unwrap(), &[2]);
    let small = read(&arrays).unwrap();
    assert_in_place(&small, &frames, 3e-4);
    let knuckle = small.rest().skeleton().find("LeftHandIndex2").unwrap();
    assert!(
        small.rest().locals()[knuckle].translation.distance(asset.rest().locals()[knuckle].translation / 2.0) < 1e-4
    );
    assert!((small.rest().locals()[0].translation.y - 0.525).abs() < 0.005);
}

#[test]
fn contacts_come_as_four_flags() {
    let (arrays, _) = kimodo(&layouts::soma30(), &[2]);
    let contacts = |array| read(&with(&arrays, "foot_contacts", array)).unwrap().clips[0].contacts.clone();
    let expected = Some(crate::model::Contacts::from_fn(0..2, 4, |_, point| point % 3 == 0));
    assert_eq!(read(&arrays).unwrap().clips[0].contacts, expected);
    assert_eq!(contacts(encode("|b1", &[2, 6], [1, 0, 0, 0, 1, 1].repeat(2))), expected);
    assert_eq!(contacts(encode_floats(&[2, 4], &[0.9, 0.1, 0.0, 1.0].repeat(2))), expected);
    assert_eq!(contacts(encode("|b1", &[1, 4], [1; 4])), None);
}

#[test]
fn amass_is_turned_upright_after_its_pelvis_is_placed() {
    let split = ["root_orient", "pose_body", "pose_hand", "trans"];
    let split = with(&only(&amass(165, 25), &split), "mocap_frame_rate", encode("<i8", &[], 120i64.to_le_bytes()));
    let (smpl, smplx) = (Vec3::new(1.0, 0.93, -1.78), Vec3::new(1.0, 0.91, -1.63));
    for (arrays, pelvis, joints) in
        [(amass(72, 22), smpl, 22), (amass(156, 22), smpl, 52), (amass(165, 25), smplx, 52), (split, smplx, 52)]
    {
        let asset = read(&arrays).unwrap();
        let (clip, pose) = (&asset.clips[0], asset.clips[0].locals_at(1.0));
        assert_eq!((clip.rate(), clip.frame_count(), pose.len(), asset.rig.average_body), (120.0, 2, joints, true));
        assert!(
            pose[0].translation.abs_diff_eq(pelvis, 1e-6) && degrees_between(pose[0].rotation, Quat::IDENTITY) < 1e-4
        );
        assert!(degrees_between(pose[4].rotation, Quat::from_rotation_x(0.5)) < 1e-4);
        assert!(
            pose.get(22).is_none_or(|finger| degrees_between(finger.rotation, Quat::from_rotation_z(-0.25)) < 1e-4)
        );
    }
}

#[test]
fn each_smpl_model_has_its_own_rest() {
    let droop_degrees = |arrays: &Arrays| {
        let at = positions(&read(arrays).unwrap().clips[0], 0);
        (at[16] - at[18]).normalize().y.asin().to_degrees()
    };
    let naming = |arrays: &Arrays, model| with(arrays, "surface_model_type", encode_texts(&[], &[model]));
    let split = only(&amass(165, 25), &["root_orient", "pose_body", "trans"]);
    for smpl in [amass(72, 22), amass(156, 22), naming(&split, "smplh")] {
        assert!((droop_degrees(&smpl) - 2.8).abs() < 0.1);
    }
    for smplx in [amass(165, 25), naming(&amass(66, 22), "smplx"), split] {
        assert!((droop_degrees(&smplx) - 14.2).abs() < 0.1);
    }
}

#[test]
fn a_moving_face_is_named() {
    let notes = |arrays: &Arrays| read(arrays).unwrap().clips[0].notes().join("");
    assert_eq!(notes(&with(&amass(165, 25), "pose_jaw", doubles(&[2, 3], &[0.0; 6]))), "");
    assert!(notes(&amass(165, 22)).ends_with("left out: expressions (`jaw`)"));
    assert!(notes(&with(&amass(165, 25), "pose_eye", doubles(&[2, 6], &[0.1; 12]))).ends_with("left out: gaze"));
}

#[test]
fn a_shape_file_is_told_from_a_clip_that_cannot_be_read() {
    let shape = vec![("betas", doubles(&[1], &[0.0])), ("gender", encode_texts(&[], &["male"]))];
    let is_side_file = |extra| super::is_side_file(&read(&with(&shape, extra, doubles(&[3], &[0.0; 3]))).unwrap_err());
    assert_eq!(["markers", "root_orient", "poses", "body_pose"].map(is_side_file), [true, true, false, false]);
}

#[test]
fn smpl_motion_with_y_up_is_told_from_someone_lying_down() {
    let flat = with(&amass(72, 22), "poses", doubles(&[2, 72], &[0.0; 144]));
    let spine = |trans: [f32; 3]| {
        let asset = read(&with(&flat, "trans", doubles(&[2, 3], &trans.repeat(2)))).unwrap();
        ((asset.clips[0].locals_at(0.0)[0].rotation * Vec3::Y).round(), asset.warnings.len())
    };
    assert_eq!((spine([0.0, 1.15, 0.0]), spine([0.0, 1.15, 0.1])), ((Vec3::Y, 1), (Vec3::NEG_Z, 0)));
}

#[test]
fn arrays_read_in_either_byte_order_and_either_axis_order() {
    let mut file = encode(">i2", &[2, 3], [0, 3, 1, 4, 2, -5].into_iter().flat_map(i16::to_be_bytes));
    let at = file.windows(5).position(|word| word == b"False").unwrap();
    file[at..at + 5].copy_from_slice(b"True ");
    assert_eq!(
        Array::read("a", &file[..], file.len() as u64).unwrap().numbers(0).unwrap(),
        [0.0, 1.0, 2.0, 3.0, 4.0, -5.0]
    );
}

#[test]
fn what_cannot_be_read_says_why() {
    let (smplh, (soma, _)) = (amass(156, 22), kimodo(&layouts::soma30(), &[1]));
    let matrices = |joints: usize, number| encode_floats(&[1, joints, 3, 3], &vec![number; 9 * joints]);
    let nan = [0.0, 0.0, 0.0, 0.0, f32::NAN, 0.0];
    let cases = [
        (vec![("labels", doubles(&[1], &[0.0]))], ErrorKind::NoMotion, "this file has `labels`"),
        (with(&smplh, "poses", doubles(&[0, 156], &[])), ErrorKind::NoMotion, "no frames"),
        (with(&soma, "local_rot_mats", matrices(34, 0.0)), ErrorKind::Unsupported, "G1 robot"),
        (with(&soma, "local_rot_mats", matrices(5, 0.0)), ErrorKind::Unsupported, "5 is not the count"),
        (with(&soma, "local_rot_mats", matrices(30, 0.0)), ErrorKind::Malformed, "not a rotation"),
        (only(&soma, &["posed_joints"]), ErrorKind::Unsupported, "no rotations"),
        (with(&smplh, "poses", encode("|O", &[], *b"\x80\x03.")), ErrorKind::Unsupported, "pickled"),
        (with(&smplh, "trans", doubles(&[2, 3], &nan)), ErrorKind::Malformed, "`trans[1, 1]` is NaN"),
        (with(&smplh, "trans", doubles(&[1, 3], &[0.0; 3])), ErrorKind::Malformed, "shape [1, 3], where [2, 3]"),
        (with(&smplh, "mocap_framerate", doubles(&[], &[0.0])), ErrorKind::Malformed, "not a usable frame rate"),
        (with(&smplh, "poses", doubles(&[4_000_000_000, 156], &[0.0])), ErrorKind::Malformed, "do not make its shape"),
    ];
    for (arrays, kind, cause) in cases {
        let error = read(&arrays).unwrap_err();
        assert!(error.kind() == kind && error.cause().contains(cause), "{error:?}; expected {cause}");
    }
}

#[test]
fn a_zip_bomb_is_stopped_whether_or_not_it_admits_its_size() {
    let poses = doubles(&[200, 156], &[0.0; 200 * 156]);
    let size = (poses.len() as u32).to_le_bytes();
    let mut bomb = pack(&with(&amass(156, 22), "poses", poses), Deflated).unwrap();
    let limits = Limits { unpacked_bytes: 10_000, ..Limits::default() };
    assert_eq!(Asset::from_bytes(&bomb, "a.npz", &limits).unwrap_err().kind(), ErrorKind::Limit);
    while let Some(at) = bomb.windows(4).position(|field| field == size) {
        bomb[at..at + 4].copy_from_slice(&1000u32.to_le_bytes());
    }
    assert_eq!(Asset::from_bytes(&bomb, "a.npz", &limits).unwrap_err().kind(), ErrorKind::Malformed);

    let small = doubles(&[1], &[0.0]);
    let endless = std::io::Read::chain(&small[..], std::io::repeat(0));
    assert!(Array::read("a", endless, small.len() as u64).unwrap_err().cause().contains("not the size"));
}

fn written() -> (Vec<u8>, crate::Clip) {
    let (character, mut clip) = awkward();
    clip.contacts = Some(crate::model::Contacts::from_fn(0..61, 6, |frame, point| frame == 3 || point == 2));
    clip.source_seconds = Some([0.5, 3.5]);
    (NpzWriter::new(&character).unwrap().encode(&clip).unwrap(), clip)
}

#[test]
fn our_own_archive_holds_the_clip_and_reads_back() {
    let ((bytes, clip), limits) = (written(), Limits::default());
    let copy = Asset::from_bytes(&bytes, "a.npz", &limits).unwrap();
    let mut archive = Archive::open(&bytes, &limits).unwrap();
    let (world, times) = (archive.require("world_positions").unwrap(), archive.require("source_seconds").unwrap());
    assert_eq!([0, 30, 60].map(|frame| times.number(frame)), [0.5, 2.0, 3.5]);
    assert_eq!(copy.clips[0].contacts, clip.contacts);
    for (joint, node) in [1, 2, 4, 5, 6].into_iter().enumerate() {
        assert_eq!(copy.rest().skeleton().name(joint), clip.rest().skeleton().name(node));
        for frame in 0..61 {
            let expected = positions(&clip, frame)[node];
            assert!(world.vector(5 * frame + joint).unwrap().distance(expected) < 2e-5);
            assert!(positions(&copy.clips[0], frame)[joint].distance(expected) < 2e-5);
        }
    }
}

#[test]
fn damaged_files_give_an_error_or_a_valid_clip() {
    let soma = only(&kimodo(&layouts::soma30(), &[2, 2]).0, &["global_rot_mats", "posed_joints", "foot_contacts"]);
    let smplh = only(&amass(156, 22), &["poses", "trans", "mocap_framerate"]);
    let split = only(&amass(165, 25), &["root_orient", "pose_body", "pose_hand", "trans"]);
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(written().0)).unwrap();
    let own =
        "rigshift_version rate joint_names parents rest_rotations rest_translations local_rotations local_translations";
    let own = own.split(' ').map(|name| {
        let mut bytes = Vec::new();
        std::io::copy(&mut zip.by_name(&format!("{name}.npy")).unwrap(), &mut bytes).unwrap();
        (name, bytes)
    });
    sweep("clip.npz", &pack(&smplh, Deflated).unwrap(), 300);
    sweep_cuts("clip.npz", &pack(&smplh, Deflated).unwrap(), 3);
    for arrays in [soma, smplh, split, own.collect()] {
        sweep("clip.npz", &pack(&arrays, Stored).unwrap(), 100);
        for (name, good) in &arrays {
            sweep_packed("clip.npz", good, 40, |damaged| pack(&with(&arrays, name, damaged.to_vec()), Stored).unwrap());
        }
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn the_corpus_files_load_standing_on_the_floor() {
    let load = |name: &str| Asset::load(format!("{}/../shared/corpus/npz/{name}.npz", env!("CARGO_MANIFEST_DIR")));
    for (name, frames) in [("kimodo_soma_single_prompt", 150), ("kimodo_soma_waypoints", 181), ("amass_smplh", 235)] {
        let asset = load(name).unwrap();
        check_valid(&asset);
        assert_eq!((asset.clips[0].frame_count(), asset.warnings.len()), (frames, 0));
        assert!(asset.rig.average_body || asset.rest().fingerprint() == layouts::soma30_with_knuckles().fingerprint());
        let lowest = positions(&asset.clips[0], 0).iter().map(|at| at.y).fold(f32::MAX, f32::min);
        assert!((0.0..0.08).contains(&lowest), "{name}: {lowest}");
    }
    assert!(load("kimodo_g1_robot").unwrap_err().cause().contains("G1"));
}
