//! Programs that were written against the first release keep working.

use std::panic::{RefUnwindSafe, UnwindSafe};

use xxhash_rust::xxh3::xxh3_64;

/// `.ci/run` builds and runs these against today's library, which proves nothing once they are edited to suit it.
/// Show new things in new examples.
#[test]
fn the_released_examples_are_unchanged() {
    let released: [(&str, u64); 6] = [
        ("examples/apply_and_bake.rs", 0x6a1c_da4b_7a09_7636),
        ("examples/crowd.rs", 0x111a_db5d_e07d_430d),
        ("examples/crowd.wgsl", 0xf8ed_246c_1923_1b24),
        ("integrations/c/example.c", 0x83c6_965c_75d5_3eba),
        ("integrations/c/released/rigshift.h", 0x2589_70ad_ce58_bd29),
        ("integrations/python/examples/blender.py", 0xb4a1_6612_22f4_32f3),
    ];
    for (file, hash) in released {
        let text = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_eq!(xxh3_64(text.replace("\r\n", "\n").as_bytes()), hash, "{file} has changed");
    }
}

#[test]
#[allow(deprecated)]
fn former_names_are_the_new_ones() {
    use rigshift::Mode::Rotation;
    use rigshift::crowd::Layout::LocalPoses;
    use rigshift::{Asset, JointMap, Limits, Retarget, Scratch, Settings, Target};

    assert_eq!([Rotation, rigshift::settings::Mode::Rotation], [rigshift::JointMode::Rotation; 2]);
    assert_eq!(LocalPoses, rigshift::crowd::PoseLayout::LocalPoses);
    assert_eq!(Asset::load_within("absent.bvh", &Limits::default()).err(), Asset::load("absent.bvh").err());
    let target = Target::new(Asset::demo_character(1), Settings::default()).unwrap();
    assert_eq!(target.route(), target.describe());
    let rest = target.asset().rest();
    let retarget = Retarget::new(JointMap::by_name(rest.skeleton(), rest.skeleton(), ""), rest, rest).unwrap();
    let mut scratch: Scratch = retarget.scratch();
    retarget.apply(&rest.pose(), &mut scratch, &mut rest.locals().to_vec()).unwrap();
}

/// A private field can take one of these traits away.
const _: () = {
    const fn is_shareable<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    is_shareable::<rigshift::Error>();
    is_shareable::<rigshift::Settings>();
    is_shareable::<rigshift::Asset>();
    is_shareable::<rigshift::Clip>();
    is_shareable::<rigshift::Target>();
    is_shareable::<rigshift::Plan>();
    is_shareable::<rigshift::Retarget>();
};
