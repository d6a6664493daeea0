//! Many clients at once, bad uploads among them, and a kill in the middle.

use std::io::Write;
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::client::{Form, Server, eventually, rest_of, zipped};
use crate::support::{Sandbox, bvh};

const CLIENTS: usize = 50;
const JOBS: usize = 1000;
const KILL_AT: usize = 250;
/// The restarted server has had its first rush by then.
const WARM_AT: usize = 500;
const FLAGS: &str = "--max-queue 100";

fn peak_megabytes(server: &Server) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures in docs/service.md, with --nocapture")]
fn no_accepted_job_is_lost_and_memory_stays_flat() {
    let sandbox = Sandbox::with_clips(CLIENTS);
    sandbox.run("run clips --target hero.glb --out out --backend cpu").exits(0);
    let (expected, character) = (sandbox.contents("out"), Form::new(&sandbox, 0));
    let bad_forms = [
        character.clone().file("clips", "../a.bvh", "x"),
        character.clone().file("clips", "a.zip", &zipped(&[("a.bvh", b"x")])[..40]),
        character.clone().settings("{"),
        character.clone(),
    ];
    let mut server = Server::start(&sandbox, FLAGS);
    let (address, start) = (RwLock::new(server.client.clone()), Instant::now());
    let [accepted, refused, turned_away] = [0; 3].map(AtomicUsize::new);

    let post = |form: &Form| {
        eventually(|| {
            // Clients wait on this lock while the server restarts.
            let reply = address.read().unwrap().try_post("/v1/jobs", form).ok()?;
            if reply.status == 429 {
                turned_away.fetch_add(1, Relaxed);
                std::thread::sleep(Duration::from_millis(200));
                return None;
            }
            Some(reply)
        })
    };
    let client = |number: usize| {
        let form = character.clone().file("clips", &format!("walk{number}.bvh"), bvh(12, number));
        let form = form.file("clips", "bad.bvh", "HIERARCHY");
        let submit = |job: usize| {
            if job.is_multiple_of(5) {
                post(&bad_forms[job / 5 % bad_forms.len()]).is(400);
                refused.fetch_add(1, Relaxed);
            }
            let path = post(&form).is(202).job_path();
            accepted.fetch_add(1, Relaxed);
            (format!("walk{number}.glb"), path)
        };
        (0..JOBS / CLIENTS).map(submit).collect::<Vec<_>>()
    };
    let (jobs, warm) = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        eventually(|| (accepted.load(Relaxed) >= KILL_AT).then_some(()));
        server.process.kill().unwrap();
        let mut address = address.write().unwrap();
        server.process.wait().unwrap();
        server = Server::start(&sandbox, FLAGS);
        *address = server.client.clone();
        drop(address);
        eventually(|| (accepted.load(Relaxed) >= WARM_AT).then_some(()));
        let warm = peak_megabytes(&server);
        (clients.into_iter().flat_map(|client| client.join().unwrap()).collect::<Vec<_>>(), warm)
    });

    assert_eq!(jobs.len(), JOBS);
    for (output, path) in &jobs {
        let job = server.ends(path, "done");
        assert_eq!([&job["done"], &job["failed"]], [1, 1]);
        let result = server.get(&format!("{path}/result")).is(200).unzipped();
        assert!(result.len() == 1 && result[output] == expected[output], "{path}");
    }
    let (seconds, end) = (start.elapsed().as_secs_f64(), peak_megabytes(&server));
    let resumed = String::from_utf8_lossy(&sandbox.read("log")).matches(r#""message":"resumed""#).count();

    let (huge_bytes, mut head) = (200_000_000, character.clone().file("clips", "huge.bin", "").bytes());
    let tail = head.split_off(head.len() - "\r\n".len() - Form::default().bytes().len());
    let mut upload =
        server.begin_upload(&format!("connection: close\r\ncontent-length: {}", head.len() + huge_bytes + tail.len()));
    let megabyte = vec![b'x'; 1_000_000];
    let chunks = [&head].into_iter().chain(std::iter::repeat_n(&megabyte, huge_bytes / megabyte.len())).chain([&tail]);
    chunks.for_each(|chunk| upload.write_all(chunk).unwrap());
    assert!(rest_of(upload).contains("`clips` holds no"));
    let after_huge = peak_megabytes(&server);

    println!(
        "{JOBS} jobs of {} kB in {seconds:.1} s; {resumed} resumed; {refused:?} bad uploads; {turned_away:?} answers of \
         429; peak memory {warm:.0} MB at job {WARM_AT}, {end:.0} MB at the end, {after_huge:.0} MB after a 200 MB upload",
        character.bytes().len() / 1000
    );
    assert!(after_huge < 1.25 * warm, "memory grew from {warm} MB to {end} MB, and then to {after_huge} MB");
}
