//! Starts a server, and talks to it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::support::{Sandbox, bvh};

pub const MULTIPART: &str = "multipart/form-data; boundary=7d1c0f52b9";
/// Makes each clip take a while.
pub const SLOW: &str = r#"{"route": "ik", "judge": true, "fps": 600}"#;
const PATIENCE: Duration = Duration::from_secs(120);

/// A server on the sandbox's `data` folder, which logs to its `log`. Killed on drop.
pub struct Server {
    pub process: Child,
    pub client: Client,
}

impl Server {
    pub fn start(sandbox: &Sandbox, flags: &str) -> Self {
        Self::start_with(sandbox, flags, &[])
    }

    pub fn start_with(sandbox: &Sandbox, flags: &str, variables: &[(&str, &str)]) -> Self {
        let log = File::options().create(true).append(true).open(sandbox.path("log")).unwrap();
        let mut command = sandbox.command(&format!("serve --listen 127.0.0.1:0 --data data --backend cpu {flags}"));
        command.envs(variables.iter().copied());
        let mut process = command.env_remove("RIGSHIFT_TOKEN").stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&sandbox.read("log")))).unwrap();
        Self { process, client: Client(line.strip_prefix("Listening on http://").unwrap().to_owned()) }
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The server's address and port.
#[derive(Clone)]
pub struct Client(pub String);

impl Client {
    pub fn try_ask(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.0));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let answer = match method {
            "POST" => agent.run(request.body(body)?),
            _ => agent.run(request.body(())?),
        };
        let (head, body) = answer?.into_parts();
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body: body.into_with_config().read_to_vec()? })
    }

    pub fn ask(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
        self.try_ask(method, path, headers, &[]).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.ask("GET", path, &[])
    }

    pub fn try_post(&self, path: &str, form: &Form) -> Result<Reply, ureq::Error> {
        self.try_ask("POST", path, &[("content-type", MULTIPART)], &form.bytes())
    }

    pub fn post(&self, form: &Form) -> Reply {
        self.try_post("/v1/jobs", form).unwrap()
    }

    /// The new job's path.
    #[track_caller]
    pub fn submit(&self, form: &Form) -> String {
        self.post(form).is(202).job_path()
    }

    #[track_caller]
    pub fn job(&self, path: &str) -> Value {
        self.get(path).is(200).json()
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.job(path)).filter(&is_ready))
    }

    #[track_caller]
    pub fn ends(&self, path: &str, status: &str) -> Value {
        let job = self.wait_for(path, |job| job["finished"].is_string());
        assert_eq!(job["status"], status, "{job}");
        job
    }

    /// A connection on which the head of an upload has been sent, with `length` as its last header.
    pub fn begin_upload(&self, length: &str) -> TcpStream {
        self.send(&format!(
            "POST /v1/jobs HTTP/1.1\r\nhost: localhost\r\ncontent-type: {MULTIPART}\r\n{length}\r\n\r\n"
        ))
    }

    pub fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }
}

/// All that the server says until it closes the connection.
pub fn rest_of(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.500}", self.text());
        self
    }

    #[track_caller]
    pub fn refuses(self, status: u16, reason: &str) -> Self {
        let reply = self.is(status);
        assert!(reply.json()["error"].as_str().unwrap().contains(reason), "no `{reason}` in {}", reply.text());
        reply
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn job_path(&self) -> String {
        format!("/v1/jobs/{}", self.json()["id"].as_str().unwrap())
    }

    pub fn unzipped(&self) -> BTreeMap<String, Vec<u8>> {
        let mut archive = zip::ZipArchive::new(Cursor::new(&self.body)).unwrap();
        let read = |index| {
            let (mut entry, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
            entry.read_to_end(&mut bytes).unwrap();
            (entry.name().unwrap().into_owned(), bytes)
        };
        (0..zip::ZipArchive::new(Cursor::new(&self.body)).unwrap().len()).map(read).collect()
    }
}

/// A multipart body.
#[derive(Clone, Default)]
pub struct Form(Vec<u8>);

impl Form {
    /// The sandbox's `hero.glb`, and the first clips that `Sandbox::with_clips` makes.
    pub fn new(sandbox: &Sandbox, clips: usize) -> Self {
        let form = Self::default().file("target", "hero.glb", sandbox.read("hero.glb"));
        (0..clips).fold(form, |form, clip| form.file("clips", &format!("walk{clip}.bvh"), bvh(12, clip)))
    }

    pub fn file(self, part: &str, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.part(&format!("name=\"{part}\"; filename=\"{name}\""), content.as_ref())
    }

    pub fn settings(self, json: &str) -> Self {
        self.part("name=\"settings\"", json.as_bytes())
    }

    pub fn part(mut self, disposition: &str, content: &[u8]) -> Self {
        let head = format!("--7d1c0f52b9\r\ncontent-disposition: form-data; {disposition}\r\n\r\n");
        self.0.extend([head.as_bytes(), content, b"\r\n"].concat());
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&self.0[..], b"--7d1c0f52b9--\r\n"].concat()
    }
}

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Waits until the server keeps no file of any upload.
#[track_caller]
pub fn nothing_is_left(sandbox: &Sandbox) {
    let is_empty = |folder: &&str| sandbox.path(folder).read_dir().unwrap().next().is_none();
    eventually(|| ["data/jobs", "data/scratch"].iter().all(is_empty).then_some(()));
}
