"""A real Docker engine of the tests' own, in namespaces of its own, and images made by import."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import psutil
import pytest

from conformance.processes import Process, scratch_folder

# Whatever the engine starts dies with its process namespace. The private /run keeps it from any
# other engine's sockets, and the small disk for volumes is one that a test can fill.
UNSHARE = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
START = """
set -e
"$1" -c 'import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'  # ip link set lo up
mount -t tmpfs tmpfs /run
mount --rbind -o ro /opt /opt  # containerd would make a folder there
mkdir -p data/volumes
mount --bind data data  # or the engine does, which hides the mount below
mount -t tmpfs -o size=400m tmpfs data/volumes
echo "{\\"deprecated-key-path\\": \\"$PWD/key.json\\"}" >daemon.json
dockerd --config-file=daemon.json --data-root="$PWD/data" --exec-root=/run/engine \\
    --pidfile="$PWD/pid" --host="unix://$PWD/sock" --exec-opt=native.cgroupdriver=cgroupfs \\
    --iptables=false --ip-masq=false --ip-forward=false
"""


@dataclass(frozen=True)
class OwnEngine:
    client: docker.DockerClient
    folder: Path
    pid: int

    @property
    def host(self):
        return f"unix://{self.folder}/sock"

    def inside(self, *_):
        """The words before a command that is to run in the engine's network namespace."""
        return ("nsenter", f"--net=/proc/{self.pid}/ns/net")

    def import_image(self, name, files, changes=()):
        """`files` maps paths in the image to ours. The libraries of programs come with them."""
        # The shell brings the loader, which a Go program may want although ldd does not list it.
        libraries = {
            each: each for file in ("/bin/sh", *files.values()) for each in _libraries(file)
        }
        archive = self.folder / "image.tar"
        with tarfile.open(archive, "w", dereference=True) as tar:
            for inside, ours in {**libraries, **files}.items():
                tar.add(ours, os.path.normpath(inside))
        repository, _, tag = name.rpartition(":")
        self.client.api.import_image_from_file(str(archive), repository, tag, list(changes))
        archive.unlink()
        assert self.client.images.get(name)

    def leftovers(self):
        """Containers, volumes, and images without a name."""
        api = self.client.api
        return [
            *api.containers(all=True),
            *(api.volumes()["Volumes"] or ()),
            *api.images(filters={"dangling": True}),
        ]


def tools(*names):
    return {f"/bin/{name}": shutil.which(name) for name in names}


@contextmanager
def own_engine(missing_tool=sys.exit):
    """While it is open, DOCKER_HOST names it."""
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("dockerd"):
        missing_tool("the container tests need Linux, root, and dockerd (Debian's docker.io)")
    with scratch_folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
        patch.setenv("DOCKER_CONFIG", str(folder))
        for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_AUTH_CONFIG"):
            patch.delenv(name, raising=False)
        command = [*UNSHARE, "sh", "-c", START, "sh", sys.executable]
        env = {"PATH": os.environ["PATH"]}
        with (
            Process(command, log=folder / "log", env=env, cwd=folder) as daemon,
            closing(_await_answer(daemon)) as client,
        ):
            (first,) = psutil.Process(daemon.pid).children()
            try:
                yield OwnEngine(client, folder, daemon.pid)
            finally:
                # It ends last of its namespace, and only then are the engine's mounts gone.
                first.kill()
                daemon.wait(60)


def _await_answer(daemon):
    deadline = time.monotonic() + 120
    while daemon.exit_code() is None and time.monotonic() < deadline:
        with suppress(docker.errors.DockerException):
            return docker.from_env()
        time.sleep(0.1)
    raise AssertionError(f"the engine did not start:\n{daemon.log_tail()}")


def _libraries(file):
    """Each goes where the program's loader found it."""
    listed = subprocess.run(["ldd", file], capture_output=True, text=True).stdout
    return re.findall(r"(/\S+) \(0x", listed)
