//! The report's files. `tests/browser` drives the page itself.

use crate::judge::studio;

#[test]
fn a_report_holds_every_clip_even_those_that_are_up_to_date() {
    let (sandbox, run) = (studio(), "run clips --target hero.glb --out out");
    sandbox.run(&format!("{run} --judge")).exits(0);
    let ran = sandbox.run(&format!("{run} --report report")).exits(0);
    assert!(ran.stdout.trim_end().ends_with("index.html"), "{}", ran.stdout);
    // The table, the character and two motions.
    let data = sandbox.names("report/data");
    assert_eq!(data.len(), 4);

    assert_eq!(sandbox.run(&format!("{run} --report report --json")).exits(0).sources("skipped").len(), 2);
    assert_eq!(sandbox.names("report/data"), data);
    sandbox.run("run clips/jump.glb --target hero.glb --out out --report report").exits(0);
    assert_eq!(sandbox.names("report/data").len(), 3);
}

#[test]
fn view_writes_a_report_or_finds_one_and_never_replaces_another_page() {
    let sandbox = studio();
    sandbox.run("view clips/jump.glb --target hero.glb").exits(0);
    assert!(sandbox.run("view rigshift-report").exits(0).stdout.contains("index.html"));
    sandbox.run("view clips").exits(2).complains("--target");

    sandbox.write("site/index.html", "mine");
    sandbox.run("judge clips/jump.glb --target hero.glb --report site").exits(2).complains("never replaced");
    assert_eq!(sandbox.read("site/index.html"), b"mine");
}

#[test]
fn a_report_replaces_none_of_the_user_s_files() {
    for mine in ["site/data.js", "site/data/clips.js"] {
        let sandbox = studio();
        sandbox.write(mine, "mine");
        sandbox.run("run clips --target hero.glb --out out --report site").exits(2).complains("never replaced");
        assert_eq!(sandbox.read(mine), b"mine");
    }
}

#[test]
fn a_report_that_cannot_be_finished_fails_the_run() {
    let sandbox = studio();
    std::fs::create_dir_all(sandbox.path("report/data/clips.js")).unwrap();
    let ran = sandbox.run("run clips --target hero.glb --out out --report report --json").exits(1);
    let summary = ran.complains("error: report: the report cannot be written").json().pop().unwrap();
    assert_eq!((&summary["done"], summary["errors"].as_array().unwrap().len()), (&2.into(), 1));
}
