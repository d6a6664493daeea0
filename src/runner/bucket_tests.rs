//! Runs on buckets in memory, held to the same runs on a disk. `tests/storage` has those on a real server.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::record::{Entry, Record};
use super::{Event, Options, Outcome, Shard, Summary, run_blocking};
use crate::demo::robot_mjcf;
use crate::error::{Result, locked};
use crate::formats::Format;
use crate::storage::cloud::in_memory::TestBucket;
use crate::{Asset, Backend, Engine, Settings, Target};

type Files = BTreeMap<String, Vec<u8>>;

static HERO: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let settings = Settings { with_mesh: Some(true), ..Settings::default() };
    Target::new(Asset::demo_character(0), settings).unwrap().encode(&[]).unwrap()
});

fn walk(format: Format) -> Vec<u8> {
    let (source, settings) = (Asset::demo_clips(), format!("format = '{}'\nfps = 5", format.word()));
    let target = Target::new(source.clone(), Settings::from_toml(&settings).unwrap()).unwrap();
    let source = Asset { clips: source.clips[..1].to_vec(), ..source };
    target.encode(&Engine::new(Backend::Reference).unwrap().retarget(&source, &target).unwrap()).unwrap()
}

/// The same walk, at a rate of its own for each `take`.
fn bvh(take: usize) -> Vec<u8> {
    static WALK: LazyLock<String> = LazyLock::new(|| String::from_utf8(walk(Format::Bvh)).unwrap());
    let (head, rest) = WALK.split_once("Frame Time:").unwrap();
    format!("{head}Frame Time: 0.1{take:03}\n{}", rest.split_once('\n').unwrap().1).into()
}

/// A glTF file, and its buffer at `uri`.
fn gltf(uri: &str) -> [Vec<u8>; 2] {
    let glb = walk(Format::Glb);
    let end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut document: Value = serde_json::from_slice(&glb[20..end]).unwrap();
    document["buffers"][0]["uri"] = uri.into();
    [document.to_string().into(), glb[end + 8..].to_vec()]
}

/// With `hero.glb`, and `clips/walk0.bvh` onwards.
fn bucket(name: &str, clips: usize) -> Arc<TestBucket> {
    let bucket = TestBucket::mount(name);
    bucket.write("hero.glb", &HERO);
    (0..clips).for_each(|take| bucket.write(&format!("clips/walk{take}.bvh"), &bvh(take)));
    bucket
}

/// Every path is from `root`.
fn options(root: &str, inputs: &str, out: &str, settings: &str) -> Options {
    let mut settings = Settings::from_toml(settings).unwrap();
    settings.target.get_or_insert("hero.glb".into());
    settings.rebase(root.as_ref());
    Options::new(inputs.split(',').map(|input| format!("{root}/{input}")), [settings], format!("{root}/{out}"))
}

fn try_run(options: &Options) -> Result<(Summary, Vec<Outcome>)> {
    let mut outcomes = Vec::new();
    let summary = run_blocking(Arc::new(Engine::new(Backend::Cpu)?), options.clone(), |event| {
        if let Event::Clip(outcome) = event {
            outcomes.push(Outcome::clone(outcome));
        }
        ControlFlow::Continue(())
    })?;
    outcomes.sort_by(|a, b| a.source.cmp(&b.source));
    Ok((summary, outcomes))
}

/// The clips that are done, skipped and failed.
#[track_caller]
fn counts(options: &Options) -> [u64; 3] {
    let (summary, _) = try_run(options).unwrap();
    assert_eq!(summary.errors, [""; 0]);
    [summary.done, summary.skipped, summary.failed]
}

fn outputs(mut files: Files) -> Files {
    files.retain(|name, _| !name.contains(".rigshift/"));
    files
}

fn on_disk(folder: &Path) -> Files {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    outputs(files.map(|file| (super::inputs::name_in(folder, file.path()), fs::read(file.path()).unwrap())).collect())
}

fn copy_to_disk(bucket: &TestBucket) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    bucket
        .contents("")
        .iter()
        .for_each(|(name, bytes)| super::storage::write(&folder.path().join(name), bytes).unwrap());
    folder
}

/// Those since the last call, but for the record's and the character's.
fn downloads(bucket: &TestBucket) -> Vec<String> {
    let is_of_clip = |request: &String| !request.contains(".rigshift") && !request.ends_with(" hero.glb");
    let mut requests = bucket.requests();
    requests.retain(|request| (request.starts_with("GET") || request.starts_with("HEAD")) && is_of_clip(request));
    requests
}

#[test]
fn any_mix_of_bucket_and_disk_gives_the_same_files_and_events() {
    let bucket = bucket("mix", 2);
    let [document, buffer] = gltf("data/keys%20a.bin");
    let face = "Timecode,BlendShapeCount,JawOpen,HeadYaw\n10:00:00:00.000,2,0,0.1\n10:00:00:01.000,2,1,0.2\n";
    let others = [
        ("a b/100%25 é+#.bvh", bvh(2)),
        ("a b.bvh", bvh(3)),
        (if cfg!(windows) { "up.bvh" } else { "x\\..\\..\\up.bvh" }, bvh(4)),
        ("walk0.gltf", document),
        ("data/keys a.bin", buffer),
        ("layers/.base.usda", walk(Format::Usda)),
        ("layers/shot.usda", b"#usda 1.0\n(\nsubLayers = [@./.base.usda@]\n)\n".to_vec()),
        (".old/walk.bvh", bvh(5)),
        ("bad.bvh", b"HIERARCHY".to_vec()),
        ("markers.c3d", vec![1]),
        ("face.csv", face.into()),
        ("table.csv", b"a,b".to_vec()),
    ];
    others.iter().for_each(|(name, bytes)| bucket.write(&format!("clips/{name}"), bytes));
    let folder = copy_to_disk(&bucket);
    let (disk, url) = (folder.path().to_str().unwrap(), "s3://mix");
    let run = |from: &str, to: &str, out: &str| {
        let options = Options { out: format!("{to}/{out}").into(), ..options(from, "clips", "", "") };
        let (summary, outcomes) = try_run(&options).unwrap();
        assert_eq!(counts(&options)[..2], [0, summary.done]);
        let plain = |path: &Path, root: &str| super::inputs::name_in(root.as_ref(), path);
        let told = |each: Outcome| (plain(&each.source, from), each.status, each.output_hash, each.notes, each.reason);
        outcomes.into_iter().map(told).collect::<Vec<_>>()
    };
    let events = run(disk, disk, "local");
    let expected = on_disk(&folder.path().join("local"));
    for name in ["a b/100%25 é+#.glb", "walk0_gltf.glb", "layers/shot.glb"] {
        assert!(expected.contains_key(name), "{name} is not in {:?}", expected.keys());
    }
    assert!(events.iter().any(|(source, ..)| source == "clips/face.csv"));
    for (from, to, out) in [(url, url, "both"), (disk, url, "up"), (url, disk, "down")] {
        assert_eq!(run(from, to, out), events);
        assert!(expected == if to == url { outputs(bucket.contents(out)) } else { on_disk(&folder.path().join(out)) });
    }
    assert_eq!(counts(&options(url, "clips/walk1.bvh", "one/", "")), [1, 0, 0]);
    assert!(bucket.contents("one")["walk1.glb"] == expected["walk1.glb"]);
    assert_eq!([disk, url].map(|root| counts(&options(root, "clips", "all/hero.glb", ""))[2]), [1, 1]);
    assert!(bucket.contents("all") == on_disk(&folder.path().join("all")));
}

#[test]
fn a_repeat_downloads_only_what_has_changed() {
    let bucket = bucket("repeat", 4);
    let [document, mut buffer] = gltf("keys.bin");
    bucket.write("clips/run.gltf", &document);
    bucket.write("clips/keys.bin", &buffer);
    let options = options("s3://repeat", "clips", "out", "");
    assert_eq!(counts(&options), [5, 0, 0]);
    let first = outputs(bucket.contents("out"));
    bucket.requests();
    assert_eq!((counts(&options), downloads(&bucket)), ([0, 5, 0], vec![]));

    // The same bytes under a new ETag are read once.
    bucket.write("clips/walk0.bvh", &bvh(0));
    bucket.write("out/walk1.glb", &first["walk1.glb"]);
    assert_eq!((counts(&options), downloads(&bucket).len()), ([0, 5, 0], 2));
    assert_eq!((counts(&options), downloads(&bucket)), ([0, 5, 0], vec![]));

    bucket.write("clips/walk0.bvh", &bvh(9));
    bucket.write("out/walk1.glb", &vec![0; first["walk1.glb"].len()]);
    bucket.remove("out/walk2.glb");
    buffer.extend([0; 4]);
    bucket.write("clips/keys.bin", &buffer);
    assert_eq!(counts(&options), [4, 1, 0]);
    let second = outputs(bucket.contents("out"));
    assert_eq!(Vec::from_iter(first.keys().filter(|name| first[*name] != second[*name])), ["walk0.glb"]);
    assert_eq!(bucket.contents("out/.rigshift").len(), 1);
}

#[test]
fn rejected_clips_and_robots_names_go_and_come_as_on_a_disk() {
    let bucket = bucket("robot", 1);
    bucket.write("robot.xml", robot_mjcf().as_bytes());
    let robot = |limit: f64| {
        let settings = format!("target = 'robot.xml'\nformat = 'csv'\njudge = true\ngates = {{ pop_cm = {limit:?} }}");
        options("s3://robot", "clips", "out", &settings)
    };
    let names = || Vec::from_iter(outputs(bucket.contents("out")).into_keys());
    assert_eq!(counts(&robot(0.0)), [0, 0, 1]);
    assert_eq!(names(), ["rejected/walk0.csv", "rejected/walk0.joints.json"]);
    let plain = options("s3://robot", "clips", "out", "target = 'robot.xml'\nformat = 'csv'");
    assert_eq!(counts(&plain), [1, 0, 0]);
    assert_eq!(names(), ["walk0.csv", "walk0.joints.json"]);
    bucket.remove("out/walk0.joints.json");
    assert_eq!([counts(&plain), counts(&plain)], [[1, 0, 0], [0, 1, 0]]);

    // The rate of a CSV is in the names beside it.
    let folder = copy_to_disk(&bucket);
    for root in ["s3://robot", folder.path().to_str().unwrap()] {
        assert_eq!(counts(&options(root, "out", "back", "source_robot = 'robot.xml'")), [1, 0, 0]);
    }
    assert!(outputs(bucket.contents("back")) == on_disk(&folder.path().join("back")));
}

#[test]
fn a_user_s_objects_are_not_replaced_and_outputs_are_not_taken() {
    let bucket = bucket("own", 2);
    bucket.write("clips/out/walk1.glb", b"mine");
    let inside = options("s3://own", "clips", "clips/out", "");
    let (summary, outcomes) = try_run(&inside).unwrap();
    assert!(outcomes[1].error.as_ref().unwrap().contains("s3://own/clips/out/walk1.glb: this file was not written"));
    assert!(summary.notices[0].contains("no run wrote (1, such as s3://own/clips/out/walk1.glb)"), "{summary:?}");
    assert_eq!(bucket.contents("clips/out")["walk1.glb"], b"mine");
    bucket.remove("clips/out/walk1.glb");
    bucket.write("clips/walk0.bvh", &bvh(7));
    assert_eq!(counts(&inside), [2, 0, 0]);

    downloads(&bucket);
    assert_eq!(counts(&options("s3://own", "clips", "elsewhere", "")), [2, 0, 0]);
    assert!(downloads(&bucket).iter().all(|request| request.ends_with(".bvh")));
    let gathered = options("s3://own", "clips", "clips/all.glb", "");
    assert_eq!([counts(&gathered), counts(&gathered)], [[2, 0, 0]; 2]);

    // A source that has a new name loses its old output, unless the user has changed that.
    bucket.write("clips/out/walk1.glb", b"changed");
    (0..2).for_each(|take| bucket.write(&format!("clips/walk{take}.usda"), &walk(Format::Usda)));
    assert_eq!(counts(&inside), [4, 0, 0]);
    let left = bucket.contents("clips/out");
    assert!(!left.contains_key("walk0.glb") && left["walk1.glb"] == b"changed");

    for (out, cause) in [("x/../hero.glb", "never replaced"), ("clips/", "both an input and the output folder")] {
        assert!(try_run(&options("s3://own", "clips", out, "")).unwrap_err().cause().contains(cause));
    }
    assert!(bucket.contents("")["hero.glb"] == *HERO);
}

#[test]
fn a_side_file_is_read_only_from_under_its_source_s_prefix() {
    let bucket = bucket("side", 0);
    for (number, uri) in ["../keys.bin", "s3://side/keys.bin", "s3%3A//side/keys.bin"].into_iter().enumerate() {
        let [document, buffer] = gltf(uri);
        bucket.write(&format!("clips/{number}.gltf"), &document);
        bucket.write("keys.bin", &buffer);
    }
    assert_eq!(counts(&options("s3://side", "clips", "out", "")), [0, 0, 3]);
    assert!(!bucket.requests().iter().any(|request| request.ends_with(" keys.bin")));
    assert_eq!(counts(&options("s3://side", "clips", "out", "limits = { outside_files = true }")), [1, 0, 2]);
}

#[test]
fn an_outage_at_any_request_ends_the_run_and_the_same_run_does_the_rest() {
    let bucket = bucket("outage", 2);
    // A layer that cannot be read is otherwise only a warning.
    bucket.write("clips/.base.usda", &walk(Format::Usda));
    bucket.write("clips/shot.usda", b"#usda 1.0\n(\nsubLayers = [@./.base.usda@]\n)\n");
    let to = |out: &str| options("s3://outage", "clips", out, "");
    assert_eq!(counts(&to("whole")), [3, 0, 0]);
    let (requests, expected) = (bucket.requests().len(), outputs(bucket.contents("whole")));
    for failing in 0..requests {
        let (count, out) = (AtomicUsize::new(0), format!("out{failing}"));
        bucket.answer_if(move |_| count.fetch_add(1, Ordering::Relaxed) != failing);
        let error = try_run(&to(&out)).map_or_else(
            |error| error.to_string(),
            |(summary, _)| {
                assert!(summary.storage_failed && !summary.cancelled && summary.failed == 0, "{summary:?}");
                assert_eq!((summary.errors.len(), summary.notices.len()), (1, 1));
                summary.errors.concat()
            },
        );
        assert!(error.starts_with("s3://outage/") && error.contains("the server has gone"), "{error}");
        assert!(outputs(bucket.contents(&out)).iter().all(|(name, bytes)| expected[name] == *bytes));
        bucket.answer_if(|_| true);
        assert_eq!(counts(&to(&out))[2], 0);
        assert!(outputs(bucket.contents(&out)) == expected);
    }
}

#[test]
fn an_outage_is_not_met_again_for_each_clip() {
    let bucket = bucket("down", 1000);
    bucket.answer_if(|request| !request.ends_with(".bvh"));
    assert!(try_run(&options("s3://down", "clips", "out", "")).unwrap().0.storage_failed);
    assert!(downloads(&bucket).len() <= 256);
}

#[test]
fn shards_at_once_leave_a_whole_record() {
    let bucket = bucket("shards", 24);
    let whole = options("s3://shards", "clips", "out", "");
    let shard = |index| counts(&Options { shard: Shard::new(index, 6).ok(), force: true, ..whole.clone() })[0];
    for _ in 0..3 {
        let done = std::thread::scope(|scope| {
            [1, 2, 3, 4, 5, 6].map(|index| scope.spawn(move || shard(index))).map(|shard| shard.join().unwrap())
        });
        assert_eq!(done.iter().sum::<u64>(), 24);
    }
    assert_eq!(counts(&whole), [0, 24, 0]);
    let record = Vec::from_iter(bucket.contents("out/.rigshift").into_values());
    assert_eq!((record.len(), str::from_utf8(&record[0]).unwrap().lines().count()), (1, 24));
}

/// Adds a line as a run that is then killed does.
fn append(out: &str, name: &str, recipe: &str) -> Record {
    let (record, mut entry) = (Record::open(out.as_ref()).unwrap(), Entry::new(name.to_owned(), recipe));
    entry.removed = recipe.is_empty();
    record.append_now(&entry).unwrap();
    record
}

fn recipes(out: &str) -> [Option<String>; 3] {
    let record = Record::open(out.as_ref()).unwrap();
    ["a", "b", "c"].map(|name| record.earlier(name).map(|entry| entry.recipe))
}

#[test]
fn a_merge_may_be_cut_off_or_overtaken_at_any_request() {
    let bucket = TestBucket::mount("merge");
    // A listing, three downloads, an upload and three removals.
    for (at, is_overtaken) in (0..8).flat_map(|at| [(at, false), (at, true)]) {
        let out = format!("s3://merge/{at}{is_overtaken}");
        let record = ["a", "b", "c"].map(|name| append(&out, name, "old"));
        let (count, same) = (AtomicUsize::new(0), out.clone());
        let other = std::sync::Mutex::new(move || {
            append(&same, "a", "new");
            append(&same, "b", "").close().unwrap();
        });
        let other = Arc::new(other);
        let overtake = other.clone();
        bucket.answer_if(move |_| {
            let is_now = count.fetch_add(1, Ordering::Relaxed) == at;
            if is_now && is_overtaken {
                locked(&overtake)();
            }
            !is_now || is_overtaken
        });
        assert_eq!(record[2].close().is_ok(), is_overtaken);
        if !is_overtaken {
            locked(&other)();
        }
        assert_eq!(recipes(&out), [Some("new".to_owned()), None, Some("old".to_owned())], "{out}");
    }
}

#[test]
fn a_reader_that_a_merge_overtakes_reads_the_merged_record() {
    let (bucket, out) = (TestBucket::mount("reader"), "s3://reader/out");
    let merger = std::sync::Mutex::new(["a", "b", "c"].map(|name| append(out, name, "old")).into_iter().last());
    bucket.answer_if(move |request| {
        let merger = locked(&merger).take_if(|_| request.starts_with("GET"));
        merger.is_none_or(|merger| merger.close().is_ok())
    });
    assert!(recipes(out).iter().all(Option::is_some));
}

#[test]
fn killed_runs_do_not_grow_the_record_and_a_newer_record_is_refused() {
    let (bucket, out) = (TestBucket::mount("killed"), "s3://killed/out");
    (0..150).for_each(|run| drop(append(out, "a", &run.to_string())));
    assert!(bucket.contents("out").len() <= 64);
    assert_eq!(recipes(out)[0].as_deref(), Some("149"));
    bucket.write("out/.rigshift/new.jsonl", json!({ "version": 2 }).to_string().as_bytes());
    let before = bucket.contents("out");
    assert!(Record::open(out.as_ref()).is_err_and(|error| error.cause().contains("format version 2")));
    assert!(bucket.contents("out") == before);
}

#[test]
fn a_large_object_goes_up_in_parts() {
    let (_bucket, url) = (TestBucket::mount("large"), Path::new("s3://large/all.glb"));
    let bytes = Vec::from_iter(0..=250).repeat(70_000);
    super::storage::write(url, &bytes).unwrap();
    assert!(super::storage::read(url).unwrap() == bytes);
    let limits = crate::Limits { file_bytes: 1000, ..Default::default() };
    assert_eq!(Asset::load_with_limits(url, &limits).unwrap_err().kind(), crate::ErrorKind::Limit);
}
