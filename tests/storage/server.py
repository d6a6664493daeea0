"""SeaweedFS, a real S3 server, on loopback. `server.py COMMAND...` runs a command with access to its bucket."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

BUCKET, KEY, SECRET = "library", "rigshift-test-key", "rigshift-test-secret"
# Anyone may use this one, as a client for Google's API must, which the server cannot authenticate.
OPEN_BUCKET = "open"
PARTS = ["master", "volume", "filer", "s3"]


def weed():
    prefix = Path(__file__).resolve().parents[2] / "target/seaweedfs"
    found = shutil.which("weed") or shutil.which("weed", path=prefix / "bin")
    if not found:
        if not shutil.which("micromamba"):
            sys.exit("this needs SeaweedFS's `weed`, or micromamba to install it with")
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"]
        subprocess.run([*create, "seaweedfs"], check=True)
    return found or prefix / "bin/weed"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def eventually(attempt, what):
    deadline = time.monotonic() + 180
    while not (found := attempt()):
        assert time.monotonic() < deadline, f"it never happened: {what}"
        time.sleep(0.05)
    return found


def access(port):
    """With all of these set, a client asks no other host for anything."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


class Server:
    def __init__(self, folder):
        self.folder = folder
        names = [f"{part}.port{kind}" for part in PARTS for kind in ["", ".grpc"]] + ["s3.port.https"]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self.ports["s3.port"]
        (folder / "data").mkdir(parents=True)
        self.certificate = folder / "cert.pem"
        sign = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
        sign += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        subprocess.run(sign.split(), cwd=folder, check=True, capture_output=True)

        def user(name, actions):
            return {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET}], "actions": actions}

        anyone = {"name": "anonymous", "actions": [f"{action}:{OPEN_BUCKET}" for action in ["Read", "Write", "List"]]}
        users = [user(KEY, ["Read", "Write", "List"]), user("reader", ["Read", "List"]), anyone]
        (folder / "users.json").write_text(json.dumps({"identities": users}))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        flags = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -dir=data -volume.max=64"
        flags += " -master.volumeSizeLimitMB=256 -volume.minFreeSpace=0 -filer -filer.localSocket=filer.sock"
        flags += " -s3 -s3.config=users.json -s3.port.iceberg=0 -s3.localSocket=s3.sock"
        flags += " -s3.cert.file=cert.pem -s3.key.file=key.pem"
        command = [weed(), "server", *flags.split(), *(f"-{name}={port}" for name, port in self.ports.items())]
        with open(self.folder / "log", "a") as log:
            environment = {"HOME": self.folder, "TMPDIR": self.folder}
            self.process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)
        try:
            for bucket in [BUCKET, OPEN_BUCKET]:
                eventually(lambda name=bucket: self.takes("filer.port", f"buckets/{name}/.ready"), "the filer is up")
            eventually(lambda: self.takes("s3.port", f"{OPEN_BUCKET}/.ready"), "the S3 gateway is up")
        except BaseException:
            self.kill()
            raise

    def takes(self, port, path):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        request = urllib.request.Request(f"http://127.0.0.1:{self.ports[port]}/{path}", b"ready" * 1000, method="PUT")
        request.add_header("Content-Type", "application/octet-stream")
        with contextlib.suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30)

    def kill(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        sys.exit(subprocess.run(sys.argv[1:], env=own | access(server.port) | {"NO_PROXY": "127.0.0.1"}).returncode)
