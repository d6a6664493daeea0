"""Runs rigshift on Azurite, and holds it to the same run on a disk. Azure's own client puts and gets the blobs."""

import base64
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from azure.storage.blob import ContainerClient, LinearRetry

BINARY = sys.argv[1]
ACCOUNT, KEY, CONTAINER = "rigshift", base64.b64encode(b"rigshift-test-key").decode(), "library"
URL = f"az://{CONTAINER}"


@contextlib.contextmanager
def azurite():
    """Yields the account's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    environment = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    server = subprocess.Popen(["azurite-blob", *flags.split()], env=environment, stdout=subprocess.DEVNULL)
    try:
        yield f"http://127.0.0.1:{port}/{ACCOUNT}"
    finally:
        server.kill()
        server.wait()


def check(endpoint):
    def rigshift(command, status=0, key=KEY):
        """With no variable of the caller's, so that it can reach only the emulator."""
        access = {"ENDPOINT": endpoint, "ACCOUNT_NAME": ACCOUNT, "ACCOUNT_KEY": key}
        environment = {f"AZURE_STORAGE_{name}": value for name, value in access.items()} | {"AZURE_ALLOW_HTTP": "true"}
        done = subprocess.run([BINARY, *command.split()], env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == status and key not in done.stdout + done.stderr, done
        return done

    def counts(arguments):
        summary = json.loads(rigshift(f"run --json --backend cpu {arguments}").stdout.splitlines()[-1])
        return summary["done"], summary["skipped"]

    rigshift("demo --out demo")
    Path("demo/clips/walk.bvh").rename("demo/clips/é + 5%.bvh")
    count, _ = counts("demo/clips --target demo/characters/lanky.glb --out local")
    expected = {f"out/{path.name}": path.read_bytes() for path in Path("local").glob("*.glb")}
    assert len(expected) == count > 2

    # The retries wait for the emulator to start.
    retry = LinearRetry(backoff=1, random_jitter_range=0, retry_total=120, retry_connect=120)
    credential = {"account_name": ACCOUNT, "account_key": KEY}
    blobs = ContainerClient(endpoint, CONTAINER, credential, retry_policy=retry, use_env_settings=False)
    blobs.create_container()
    blobs.upload_blob("hero.glb", Path("demo/characters/lanky.glb").read_bytes())
    for path in Path("demo/clips").iterdir():
        blobs.upload_blob(f"clips/{path.name}", path.read_bytes())

    job = f"{URL}/clips --target {URL}/hero.glb --out {URL}/out"
    assert sum(counts(f"{job} --shard {index}/2")[0] for index in [1, 2]) == count
    assert counts(job) == (0, count)
    blobs.delete_blob("out/é + 5%.glb")
    assert counts(job) == (1, count - 1)

    names = list(blobs.list_blob_names(name_starts_with="out/"))
    [record] = [name for name in names if name.startswith("out/.rigshift/")]
    assert {name: blobs.download_blob(name).readall() for name in names if name != record} == expected

    refusal = rigshift(f"run {job}", 2, key=base64.b64encode(b"wrong").decode()).stderr
    assert URL in refusal and "403" in refusal, refusal
    print(f"{count} clips passed on Azurite")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), azurite() as endpoint:
        check(endpoint)
