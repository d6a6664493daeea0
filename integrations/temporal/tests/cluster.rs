//! A real Temporal server and its workers, on loopback. `check` builds and installs what this needs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rigshift::runner::storage;
use serde_json::Value;
use walkdir::WalkDir;

const COPIES: usize = 300;
/// `check` sets these for its own S3 server, which has this bucket.
const S3_ACCESS: [&str; 4] = ["AWS_ENDPOINT_URL", "AWS_ALLOW_HTTP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
const BUCKET: &str = "s3://library";

/// Killed on drop.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Cluster {
    _server: Process,
    folder: tempfile::TempDir,
    address: String,
}

impl Cluster {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let mut command = program("TEMPORAL", folder.path(), "server start-dev --headless --ip 127.0.0.1 --port");
        let mut server = Process(command.arg(&port).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Metrics:")), "the server did not start");
        Self { _server: server, folder, address: format!("127.0.0.1:{port}") }
    }

    fn command(&self, variable: &str, arguments: &str) -> Command {
        let mut command = program(variable, self.folder.path(), arguments);
        command.env("TEMPORAL_ADDRESS", &self.address);
        command
    }

    fn worker(&self) -> Process {
        // In another folder than the submitter's, as on another machine.
        let mut command = self.command("RIGSHIFT_TEMPORAL", "worker");
        Process(command.current_dir(self.path("demo")).spawn().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn outputs(&self, folder: &str) -> Vec<PathBuf> {
        let folder = self.path(folder);
        let entries = WalkDir::new(&folder).into_iter().filter_entry(|entry| entry.file_name() != ".rigshift");
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.map(|entry| entry.path().strip_prefix(&folder).unwrap().to_owned()).collect()
    }

    fn contents(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let read = |name: PathBuf| (name.clone(), fs::read(self.path(folder).join(name)).unwrap());
        self.outputs(folder).into_iter().map(read).collect()
    }
}

/// The program that an environment variable names, cut off from the user's own Temporal settings.
fn program(variable: &str, folder: &Path, arguments: &str) -> Command {
    let given = |variable| std::env::var_os(variable).expect("run this with integrations/temporal/check");
    let mut command = Command::new(match variable {
        "RIGSHIFT_TEMPORAL" => env!("CARGO_BIN_EXE_rigshift-temporal").into(),
        _ => given(variable),
    });
    command.env_clear().env("HOME", folder).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
    command.envs(S3_ACCESS.map(|name| (name, given(name))));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The exit status and the totals of a `submit`.
fn totals(mut submit: Process) -> (Option<i32>, Value) {
    let status = eventually(|| submit.0.try_wait().unwrap());
    (status.code(), serde_json::from_reader(submit.0.stdout.take().unwrap()).unwrap())
}

#[test]
fn a_run_that_loses_workers_gives_the_files_of_a_single_run() {
    let cluster = Cluster::start();
    let rigshift = |arguments| cluster.command("RIGSHIFT", arguments).output().unwrap().status.code();
    assert_eq!(rigshift("demo --out demo"), Some(0));
    for copy in 0..COPIES {
        let folder = cluster.path(&format!("clips/take{copy}"));
        fs::create_dir_all(&folder).unwrap();
        for clip in fs::read_dir(cluster.path("demo/clips")).unwrap().flatten() {
            fs::hard_link(clip.path(), folder.join(clip.file_name())).unwrap();
        }
    }
    fs::write(cluster.path("clips/bad.bvh"), "HIERARCHY").unwrap();
    fs::write(cluster.path("ik.toml"), "route = 'ik'").unwrap();
    assert_eq!(
        rigshift("run clips --target demo/characters/lanky.glb --profile ik.toml --out single --backend cpu"),
        Some(1)
    );
    let expected = cluster.contents("single");
    let submit = |flags: &str| {
        let arguments =
            format!("submit clips --target demo/characters/lanky.glb --profile ik.toml --heartbeat-timeout 4 {flags}");
        Process(cluster.command("RIGSHIFT_TEMPORAL", &arguments).stdout(Stdio::piped()).spawn().unwrap())
    };
    let wait_for_some = |folder| eventually(|| (cluster.outputs(folder).len() > expected.len() / 10).then_some(()));
    let check = |submitted, folder| {
        let (status, totals) = totals(submitted);
        println!("{folder}: {totals}");
        assert_eq!((status, &totals["failed"]), (Some(1), &1.into()));
        assert!(totals["errors"][0].as_str().unwrap().contains("bad.bvh"));
        assert_eq!(totals["done"].as_u64().unwrap() + totals["skipped"].as_u64().unwrap(), expected.len() as u64);
        assert!(cluster.contents(folder) == expected);
        totals
    };

    // Of four shards, each worker has room for two. So once a third has begun, each has one.
    let [killed, mut stopped] = [cluster.worker(), cluster.worker()];
    let submitted = submit("--out killed --shards 4");
    let journals = || fs::read_dir(cluster.path("killed/.rigshift")).into_iter().flatten().flatten();
    let is_journal = |name: String| name.starts_with("run-") && name.ends_with(".jsonl");
    eventually(|| journals().filter(|file| is_journal(file.file_name().into_string().unwrap())).nth(2));
    drop(killed);
    assert_ne!(check(submitted, "killed")["retries"], 0);

    let submitted = submit("--out stopped --shards 2");
    wait_for_some("stopped");
    assert!(Command::new("sh").arg("-c").arg(format!("kill {}", stopped.0.id())).status().unwrap().success());
    assert!(eventually(|| stopped.0.try_wait().unwrap()).success());
    let _relief = cluster.worker();
    assert_ne!(check(submitted, "stopped")["retries"], 0);

    let again = check(submit("--out killed"), "killed");
    assert_eq!([&again["done"], &again["retries"], &again["shards"]], [0, 0, 2]);

    // Lists that 24 shards could not carry in one message: one that the order can carry, and one that it cannot.
    let far = format!("{}clips/take0/walk.bvh", "demo/../".repeat(25));
    for (out, paths) in [("listed", 1500), ("listed_by_submit", 5000)] {
        let arguments = format!("submit --target demo/characters/lanky.glb --shards 24 --out {out} clips/take1");
        let mut command = cluster.command("RIGSHIFT_TEMPORAL", &arguments);
        let (status, totals) = totals(Process(command.args(vec![&far; paths]).stdout(Stdio::piped()).spawn().unwrap()));
        assert_eq!((status, &totals["done"], &totals["shards"]), (Some(0), &6.into(), &24.into()));
        let mut left = fs::read_dir(cluster.path(&format!("{out}/.rigshift"))).unwrap().flatten();
        assert!(!left.any(|file| file.file_name().to_string_lossy().ends_with("inputs")));
    }

    let wrong = cluster.command("RIGSHIFT_TEMPORAL", "submit clips --target absent.glb --out none").output().unwrap();
    assert_eq!(wrong.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&wrong.stderr).contains("absent.glb: "), "{wrong:?}");
}

#[test]
fn workers_that_share_only_a_bucket_give_the_files_of_a_single_run() {
    let cluster = Cluster::start();
    let rigshift = |arguments| cluster.command("RIGSHIFT", arguments).output().unwrap().status.code();
    assert_eq!(rigshift("demo --out demo"), Some(0));
    let add = |name: &str, bytes: &[u8]| {
        storage::write(&cluster.path(&format!("own/{name}")), bytes).unwrap();
        storage::write(format!("{BUCKET}/{name}").as_ref(), bytes).unwrap();
    };
    add("hero.glb", &fs::read(cluster.path("demo/characters/lanky.glb")).unwrap());
    add("profiles/ik.toml", b"target = '../hero.glb'\nroute = 'ik'");
    let walk = fs::read(cluster.path("demo/clips/walk.bvh")).unwrap();
    let clips: Vec<String> = (0..COPIES).map(|copy| format!("clips/walk{copy}.bvh")).collect();
    clips.iter().for_each(|name| add(name, &walk));
    assert_eq!(rigshift("run own/clips --profile own/profiles/ik.toml --out own/single --backend cpu"), Some(0));
    let expected = cluster.contents("own/single");
    for folder in ["own", "demo"] {
        fs::remove_dir_all(cluster.path(folder)).unwrap();
    }

    let disks = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let worker = |disk: &tempfile::TempDir| {
        let mut command = cluster.command("RIGSHIFT_TEMPORAL", "worker");
        Process(command.current_dir(disk).env("HOME", disk.path()).env("TMPDIR", disk.path()).spawn().unwrap())
    };
    // Each clip is named, which makes a list too long for a shard to carry.
    let submit = || {
        let flags = format!("--profile {BUCKET}/profiles/ik.toml --out {BUCKET}/out --shards 4 --heartbeat-timeout 4");
        let mut command = cluster.command("RIGSHIFT_TEMPORAL", &format!("submit {flags}"));
        command.args(clips.iter().map(|name| format!("{BUCKET}/{name}")));
        Process(command.stdout(Stdio::piped()).spawn().unwrap())
    };
    let output = |name: &Path| storage::read(&Path::new(BUCKET).join("out").join(name));
    // It is alone at first, so that it is sure to have shards in hand.
    let (killed, submitted) = (worker(&disks[0]), submit());
    eventually(|| expected.keys().step_by(10).find(|name| output(name).is_ok()));
    drop(killed);
    let _others = [worker(&disks[1]), worker(&disks[2])];
    let (status, first) = totals(submitted);
    println!("in a bucket: {first}");
    assert_eq!(
        (status, first["done"].as_u64().unwrap() + first["skipped"].as_u64().unwrap()),
        (Some(0), COPIES as u64)
    );
    assert_ne!(first["retries"], 0);
    assert!(expected.len() == COPIES && expected.iter().all(|(name, bytes)| output(name).unwrap() == *bytes));

    let (status, again) = totals(submit());
    assert_eq!((status, &again["done"], &again["skipped"]), (Some(0), &0.into(), &COPIES.into()));
    assert!(disks.iter().all(|disk| fs::read_dir(disk).unwrap().next().is_none()));
}
