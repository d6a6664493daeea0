//! Real files, against the figures that come with them.

use super::*;

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_files_are_read_and_come_back_the_same() {
    // The file, its bound joints, mapped bones and clips, and the first clip's rate.
    let cases = [
        ("gltf/mixamo_soldier.glb", 49, 0, 4, Some(30.0)),
        ("gltf/mixamo_soldier_draco.glb", 49, 0, 4, Some(30.0)),
        ("gltf/godot_mannequiny.glb", 45, 0, 10, Some(30.0)),
        ("gltf/rigify_jog_no_skin.glb", 0, 0, 1, Some(30.0)),
        ("gltf/vrm_names_mannequin_meshopt.glb", 53, 0, 0, None),
        ("gltf/khronos_cesium_man.glb", 19, 0, 1, Some(24.0)),
        ("gltf/khronos_rigged_simple.gltf", 2, 0, 1, Some(24.0)),
        ("gltf/fox/Fox.gltf", 24, 0, 3, Some(24.0)),
        ("vrm/vrm0_cool_loops.vrm", 65, 50, 0, None),
        ("vrm/vrm1_no_skin.vrm", 0, 53, 0, None),
        ("vrm/idle_loop.vrma", 0, 22, 1, Some(24.0)),
    ];
    for (name, bound, mapped, clips, rate) in cases {
        let asset = real(name);
        let found = (asset.rig.bind.iter().flatten().count(), asset.rig.humanoid.len(), asset.clips.len());
        assert_eq!((found, asset.clips.first().map(Clip::rate)), ((bound, mapped, clips), rate), "{name}");
        assert!(asset.warnings.is_empty(), "{name}: {:?}", asset.warnings);

        let whole = read(&write(&asset, true, &[]));
        assert_eq!(whole.mesh(&Limits::default()).ok(), asset.mesh(&Limits::default()).ok(), "{name}");
        let alone = read(&write(&asset, false, &asset.clips));
        assert_eq!((alone.rig.skeleton(), alone.clips.len()), (asset.rig.skeleton(), clips), "{name}");
        for (written, clip) in alone.clips.iter().zip(&asset.clips) {
            let seconds = 0.37 * clip.duration_seconds();
            for (found, expected) in written.locals_at(seconds).iter().zip(clip.locals_at(seconds)) {
                assert_turned(found.rotation, expected.rotation);
                assert!(found.translation.abs_diff_eq(expected.translation, 1e-4), "{name}");
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn a_quantised_and_compressed_mesh_stands_on_the_floor_at_human_height() {
    let asset = real("gltf/vrm_names_mannequin_meshopt.glb");
    let vertices = asset.mesh(&Limits::default()).unwrap().unwrap().skinned(&asset.rest().model_matrices(&[]));
    let heights = vertices.iter().map(|vertex| vertex.y);
    let (lowest, highest) = (heights.clone().fold(f32::MAX, f32::min), heights.fold(f32::MIN, f32::max));
    assert!(lowest.abs() < 0.01 && (1.7..1.9).contains(&highest), "{lowest} to {highest}");
}
