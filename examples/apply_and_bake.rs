//! One pose and one whole clip onto another character, with no GPU: `cargo run --example apply_and_bake`.
#![allow(clippy::print_stdout)]

use rigshift::{Asset, Settings, Target};

fn main() -> rigshift::Result<()> {
    let source = Asset::demo_clips(); // or Asset::load("walk.bvh")?
    let hero = Target::new(Asset::demo_character(1), Settings::default())?;
    let walk = &source.clips()[0];
    let mut plan = hero.plan(&source, Some(walk))?;
    let (mut pose, mut locals) = (source.rest().pose(), hero.asset().rest().locals().to_vec());
    walk.sample(0.5, &mut pose)?;
    plan.apply(&pose, &mut locals)?;
    let baked = hero.bake(&source, walk)?;
    println!("posed {} joints, and baked {} frames of `{}`", locals.len(), baked.frame_count(), baked.name());
    Ok(())
}
