"""Runs rigshift on a real S3 server, and holds it to the same runs on a disk. boto3 puts and gets the objects."""

import contextlib
import http.server
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import botocore.config

from proxy import Proxy
from server import BUCKET, KEY, OPEN_BUCKET, SECRET, Server, access, eventually

BINARY = sys.argv[1]
URL = f"s3://{BUCKET}"
# A page of a listing has 1,000.
CLIPS = 1100
# The last is in a hidden folder. The server turns a backslash into a slash, so that is left to the tests in memory.
ODD_NAMES = ["a b/ 100%25 + 5%.bvh", "日本語/é&<x>#?.bvh", "..x/y.bvh"]


def bvh(walk, take):
    """Three frames of the walk, at a rate of their own."""
    head, rest = walk.split("Frames:")
    frames = "\n".join(rest.splitlines()[2:5])
    return f"{head}Frames: 3\nFrame Time: 0.03{take:04}\n{frames}\n".encode()


def on_disk(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".rigshift" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


class Library:
    """The same character and clips in the working folder and in the bucket."""

    def __init__(self, server):
        self.server, self.proxy = server, Proxy(server.port)
        config = botocore.config.Config(proxies={}, request_checksum_calculation="when_required")
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
        self.s3 = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{server.port}", config=config, **keys)
        subprocess.run([BINARY, "demo", "--out", "demo"], check=True, capture_output=True)
        self.walk = Path("demo/clips/walk.bvh").read_text()
        self.add("hero.glb", Path("demo/characters/lanky.glb").read_bytes())
        names = [f"clips/take{take % 11}/walk{take}.bvh" for take in range(CLIPS)]
        names += [f"{folder}/{name}" for folder in ["clips", "few"] for name in ODD_NAMES]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda take: self.add(names[take], bvh(self.walk, take)), range(len(names))))
        self.put("few/folder.bvh/", b"")
        self.add("few/folder.bvh/inside.bvh", bvh(self.walk, 0))
        self.run("clips --target hero.glb --out local")
        self.expected = on_disk("local")
        self.count = len(self.expected)
        assert self.count == len(set(self.expected.values())) == CLIPS + len(ODD_NAMES) - 1

    def put(self, key, content, bucket=BUCKET):
        self.s3.put_object(Bucket=bucket, Key=key, Body=content)

    def add(self, name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
        self.put(name, content)

    def keys(self, prefix, bucket=BUCKET):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{prefix}/")
        return [each["Key"] for page in pages for each in page.get("Contents", [])]

    def contents(self, prefix, bucket=BUCKET):
        def get(key):
            return key.removeprefix(f"{prefix}/"), self.s3.get_object(Bucket=bucket, Key=key)["Body"].read()

        with ThreadPoolExecutor(4) as pool:
            return dict(pool.map(get, [key for key in self.keys(prefix, bucket) if "/.rigshift/" not in key]))

    def start(self, command, **environment):
        """With no variable of the caller's, so that it can reach only the proxy."""
        self.proxy.requests.clear()
        environment = access(self.proxy.port) | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([BINARY, *command.split()], env=environment, **pipes)

    def begin(self, arguments, **environment):
        return self.start(f"run --json --backend cpu {arguments}", **environment)

    def run(self, arguments, status=0, **environment):
        return summary(self.begin(arguments, **environment), status)

    def refuses(self, command, *words, status=2, **environment):
        out, error = ended(self.start(command, **environment), status)
        assert all(word in error for word in words), error
        return out + error


def ended(process, status):
    try:
        out, error = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, f"{process.args}: {process.returncode}\n{out[-2000:]}\n{error[-2000:]}"
    assert KEY not in out + error and SECRET not in out + error
    return out, error


def summary(process, status=0):
    return json.loads(ended(process, status)[0].splitlines()[-1])


def counts(summary):
    return summary["done"], summary["skipped"], summary["failed"]


def google_access(library):
    return {
        "GOOGLE_BASE_URL": f"http://127.0.0.1:{library.proxy.port}",
        "GOOGLE_ALLOW_HTTP": "true",
        "GOOGLE_SKIP_SIGNATURE": "true",
        "GOOGLE_BEARER_TOKEN": "unused",
        "GOOGLE_DISABLE_BULK_DELETE": "true",
    }


def onto_hero(out):
    return f"{URL}/clips --target {URL}/hero.glb --out {URL}/{out}"


def a_library_is_written_and_then_skipped(library):
    # No clip is answered until this many are asked for, so a run that asks for fewer at once fails.
    in_flight, met = threading.Barrier(16), threading.Event()

    def before(request):
        if request.endswith(".bvh"):
            with contextlib.suppress(threading.BrokenBarrierError):
                in_flight.wait(25)
                met.set()
                in_flight.abort()

    library.proxy.before = before
    assert counts(library.run(onto_hero("out"))) == (library.count, 0, 0)
    assert met.is_set()
    assert sum("continuation-token" in request for request in library.proxy.requests) == 1
    assert library.contents("out") == library.expected

    assert counts(library.run(onto_hero("out"))) == (0, library.count, 0)
    assert len(library.proxy.requests) <= 12, library.proxy.requests[:30]
    print(f"  a repeat of {library.count} clips makes {len(library.proxy.requests)} requests")


def what_has_changed_is_redone(library):
    library.add("clips/take0/walk0.bvh", bvh(library.walk, 9999))
    library.put("out/take1/walk1.glb", bytes(len(library.expected["take1/walk1.glb"])))
    library.s3.delete_object(Bucket=BUCKET, Key="out/take2/walk2.glb")
    assert counts(library.run("clips --target hero.glb --out local")) == (1, library.count - 1, 0)
    library.expected = on_disk("local")
    assert counts(library.run(onto_hero("out"))) == (3, library.count - 3, 0)
    for take in range(3):
        folder = f"take{take}"
        assert library.contents(f"out/{folder}") == on_disk(f"local/{folder}")
    [record] = library.keys("out/.rigshift")
    lines = library.s3.get_object(Bucket=BUCKET, Key=record)["Body"].read().decode()
    assert len(lines.splitlines()) == library.count and KEY not in lines and SECRET not in lines


def shards_write_at_once(library):
    shards = [library.begin(f"{onto_hero('shards')} --shard {index}/4") for index in range(1, 5)]
    with ThreadPoolExecutor(4) as pool:
        done = [each["done"] for each in pool.map(summary, shards)]
    assert sum(done) == library.count and all(done)
    assert counts(library.run(onto_hero("shards"))) == (0, library.count, 0)
    assert len(library.keys("shards/.rigshift")) == 1
    assert library.contents("shards") == library.expected


def midway(library, out):
    """Starts a run, and holds it up once part of its record is stored. The event lets it go on."""
    is_held, go_on = threading.Event(), threading.Event()

    def before(request):
        if request.startswith("PUT") and ".rigshift" not in request:
            if any("journal" in earlier and earlier.startswith("PUT") for earlier in library.proxy.requests):
                is_held.set()
                go_on.wait()
            else:
                # Slow enough that the run cannot end before it is time to store some of its record.
                time.sleep(0.2)

    earlier = library.keys(f"{out}/.rigshift")
    library.proxy.before = before
    run = library.begin(onto_hero(out))
    ending = ThreadPoolExecutor(1).submit(run.communicate)
    eventually(lambda: is_held.is_set() and library.keys(f"{out}/.rigshift") != earlier, "part of the record is stored")
    library.proxy.before = lambda request: None
    return run, ending, go_on


def a_run_is_killed_and_then_its_server(library):
    run, ending, go_on = midway(library, "stopped")
    run.kill()
    ending.result()
    go_on.set()

    run, ending, go_on = midway(library, "stopped")
    library.server.kill()
    go_on.set()
    stopped = time.monotonic()
    out, _ = ending.result(timeout=300)
    last = json.loads(out.splitlines()[-1])
    print(f"  {time.monotonic() - stopped:.0f} s after the server: {last['errors']}")
    assert run.returncode == 1 and last["storage_failed"] and last["failed"] == 0 < last["skipped"], last
    [cause] = last["errors"]
    assert cause.startswith(f"{URL}/") and "no answer from the server" in cause, cause

    library.server.start()
    done, skipped, failed = counts(library.run(onto_hero("stopped")))
    assert done > 0 == failed and skipped > last["skipped"] and done + skipped == library.count
    assert library.contents("stopped") == library.expected


def buckets_and_disks_mix(library):
    library.run("few --target hero.glb --out few_local")
    expected = on_disk("few_local")
    assert len(expected) == len(ODD_NAMES)
    library.run(f"{URL}/few/ --target {URL}/hero.glb --out down/out")
    assert on_disk("down") == {f"out/{name}": content for name, content in expected.items()}
    library.run(f"few --target hero.glb --out {URL}/up")
    assert library.contents("up") == expected

    # Large enough to go up in parts.
    head, rest = library.walk.split("Frames:")
    frames = rest.splitlines()[2:]
    rows = "\n".join(random.Random(0).choices(frames, k=12_000))
    library.add("long.bvh", f"{head}Frames: 12000\nFrame Time: 0.0333\n{rows}\n".encode())
    for root in [".", URL]:
        library.run(f"{root}/long.bvh --target {root}/hero.glb --out {root}/one/hero.glb")
    assert any("partNumber=2" in request for request in library.proxy.requests)
    assert library.contents("one") == on_disk("one")

    # A profile, and the files that it and its retargeters name.
    ended(library.start("rig create --from demo/clips/walk.bvh --target hero.glb --out rig"), 0)
    for name, content in on_disk("rig").items():
        library.put(f"rig/{name}", content)
    assert "../hero.glb" in Path("rig/profile.toml").read_text()
    for root in [".", URL]:
        library.run(f"{root}/few --profile {root}/rig/profile.toml --out {root}/ik")
    assert library.contents("ik") == on_disk("ik") != expected

    clip = f"{URL}/clips/take0/walk0.bvh"
    assert "Hips" in ended(library.start(f"inspect {clip}"), 0)[0]
    ended(library.start(f"plan {clip} --target {URL}/hero.glb --save saved/hero.toml"), 0)
    library.run(f"{clip} --profile saved/hero.toml --out planned")
    assert on_disk("planned") == {"walk0.glb": library.expected["take0/walk0.glb"]}


def what_is_wrong_is_said_once(library):
    few = "run few --target hero.glb --out"
    library.refuses(f"run {URL}/none --target hero.glb --out x", f"{URL}/none: there is no object")
    library.refuses(f"run few --target {URL}/none.glb --out x", f"{URL}/none.glb: there is no such object")
    library.refuses(f"{few} s3://absent/out", "s3://absent/out", "NoSuchBucket")
    library.refuses(f"{few} s3:/{BUCKET}/out", "two slashes")
    library.refuses(f"{few} s3://{KEY}:{SECRET}@{BUCKET}/out", "come from the environment")
    library.refuses(f"{few} {URL}/x", f"{URL}/x", "SignatureDoesNotMatch", AWS_SECRET_ACCESS_KEY="wrong")
    library.refuses(f"{few} {URL}/x", "AWS_ALLOW_HTTP", AWS_ALLOW_HTTP="false")
    assert "token-of-mine" not in library.refuses(f"{few} {URL}/x", URL, AWS_SESSION_TOKEN="token-of-mine\n")
    said = library.refuses(f"{few} {URL}/x", f"{URL}/x/", "AccessDenied", status=1, AWS_ACCESS_KEY_ID="reader")
    assert said.count("error:") == 1, said
    plan = "plan long.bvh --target hero.glb --save"
    for command in [f"{few} x --report", plan, "demo --out", "rig create soma --target hero.glb --out", "serve --data"]:
        library.refuses(f"{command} {URL}/page", f"{URL}/page", "cannot be in object storage")
    assert not Path("s3:").exists() and not Path("x").exists()


def a_silent_server_ends_the_run(library):
    never = threading.Event()
    library.proxy.before = lambda request: request.endswith(".bvh") and never.wait()
    last = library.run(onto_hero("silent"), 1, AWS_READ_TIMEOUT="6s")
    assert last["storage_failed"] and "timed out" in last["errors"][0], last
    # Each worker tries one clip, a few times.
    assert len({request for request in library.proxy.requests if request.endswith(".bvh")}) <= 256
    library.proxy.before = lambda request: None


@contextlib.contextmanager
def answering(status, body):
    """A server that gives one answer to every request. Yields its port."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def odd_answers_do_no_harm(library):
    """SeaweedFS keeps no such keys, and its errors quote no credentials."""
    command = f"run {URL}/clips --target hero.glb --out odd/deep/out"
    for key in ["clips/../../up.bvh", "clips//tmp/root.bvh", "clips/./walk.bvh"]:
        listed = f"<Key>{key}</Key><Size>9</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
        with answering(200, f"<ListBucketResult><Contents>{listed}</Contents></ListBucketResult>") as port:
            library.refuses(command, f"{URL}/clips: cannot be listed", key, **access(port))
    assert not Path("odd").exists()

    quoting = f"<Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>{KEY}</AWSAccessKeyId></Error>"
    with answering(403, quoting) as port:
        library.refuses(command, "403 Forbidden (SignatureDoesNotMatch)", **access(port))
    encoded_twice = json.dumps(json.dumps({"private_key": SECRET}))
    google = google_access(library) | {"GOOGLE_SERVICE_ACCOUNT_KEY": encoded_twice}
    library.refuses("inspect gs://open/walk.bvh", "the environment's settings are wrong", **google)


def tls_needs_a_certificate_that_is_trusted(library):
    tls = {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{library.server.ports['s3.port.https']}", "AWS_ALLOW_HTTP": "false"}
    arguments = f"{URL}/few --target hero.glb --out {URL}/tls"
    library.refuses(f"run {arguments}", URL, "certificate", **tls)
    library.run(arguments, SSL_CERT_FILE=library.server.certificate, **tls)
    assert library.contents("tls") == on_disk("few_local")


def gs_urls_work_on_the_same_server(library):
    """Google's XML API is close to S3's. This says nothing of Google's own servers, or of signing in to them."""
    google = google_access(library)
    for name, content in on_disk("few").items():
        library.put(f"few/{name}", content, OPEN_BUCKET)
    arguments, count = f"gs://{OPEN_BUCKET}/few --target hero.glb --out gs://{OPEN_BUCKET}/out", len(ODD_NAMES)
    assert [counts(library.run(arguments, **google)) for _ in range(2)] == [(count, 0, 0), (0, count, 0)]
    assert library.contents("out", OPEN_BUCKET) == on_disk("few_local")


CHECKS = [
    a_library_is_written_and_then_skipped,
    what_has_changed_is_redone,
    shards_write_at_once,
    a_run_is_killed_and_then_its_server,
    buckets_and_disks_mix,
    what_is_wrong_is_said_once,
    a_silent_server_ends_the_run,
    odd_answers_do_no_harm,
    tls_needs_a_certificate_that_is_trusted,
    gs_urls_work_on_the_same_server,
]

if __name__ == "__main__":
    started = time.monotonic()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "server")) as server:
        os.chdir(folder)
        library = Library(server)
        for check in CHECKS:
            print(f"[{time.monotonic() - started:.0f} s] {check.__name__.replace('_', ' ')}", flush=True)
            check(library)
    print(f"[{time.monotonic() - started:.0f} s] object storage passed")
