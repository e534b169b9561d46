"""Runs a subject's processes in containers of its image, which reach the proxy and nothing else.

As in a pod, one further container lasts as long as the lane, and holds what the others share: a
network with only a loopback interface, and the folder that they may write to. It runs this
machine's Python, which listens on the proxy's port there and hands the socket out to the tunnel.
So the tunnel is open before the subject first starts, and it needs neither root nor any program in
the subject's image.
"""

import json
import os
import secrets
import select
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from docker.errors import APIError, ImageNotFound
from docker.types import Mount
from testcontainers.core.docker_client import DockerClient

from conformance.cluster.engine import ENGINE_ERRORS, connect, owning, reason
from conformance.errors import HarnessError, InputError
from conformance.processes import Process, last_lines
from conformance.targets import tunnel
from conformance.targets.container import RunningContainer
from conformance.targets.launch import Launch
from conformance.targets.model import Target
from conformance.targets.network import TUNNEL

_OPEN_SECONDS = 45
_EMPTY_TAR = bytes(1024)
_SYSTEM = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store")
_OTHERWISE = "take `image` out and give the path of a program as `command`"


def pull_image(target: Target) -> None:
    """Have the engine pull the target's image, unless it has it already."""
    engine = _engine(target)
    with closing(engine.client):
        _image_id(engine, target)


class ImageRunner:
    """Starts the processes of one lane's subject. `home` is `${folder}`, which is in `folder`."""

    def __init__(self, target: Target, port: int, folder: Path, home: Path) -> None:
        self._target = target
        self._home = home
        with ExitStack() as cleanup:
            self._engine = _engine(target)
            cleanup.callback(self._engine.client.close)
            self._image = _image_id(self._engine, target)
            self._labels = cleanup.enter_context(owning(secrets.token_hex(8)))
            opening = (*TUNNEL, "receive", str(port))
            self._tunnel = cleanup.enter_context(
                Process(opening, log=folder / "tunnel.log", env={}, cwd=folder, pipes=True)
            )
            try:
                self._shared = self._volume()
                self._holder = self._open(port, folder)
            except ENGINE_ERRORS as error:
                raise self._no_tunnel(reason(error)) from error
            self._cleanup = cleanup.pop_all()

    def start(self, how: Launch, log: Path) -> RunningContainer:
        files = [*how.files, *(named for each in how.kubeconfigs for named in _with_named(each))]
        for file in files:
            # The image's user may be anyone. On this machine, the lane's folder keeps others out.
            file.chmod(0o644)
        try:
            return RunningContainer(
                self._engine,
                self._image,
                how.argv,
                log=log,
                env=how.env,
                labels=self._labels,
                network=f"container:{self._holder.id}",
                mounts=[self._shared, *(_read_only(file) for file in dict.fromkeys(files))],
            )
        except ENGINE_ERRORS as error:
            target, why = self._target, reason(error)
            if f'exec: "{how.argv[0]}"' in why:
                raise InputError(
                    f"{target.spec}: command: {target.image} has no program {how.argv[0]} "
                    f"({why[why.index('exec: ') :]}): give its path inside the image"
                ) from error
            raise HarnessError(f"the Docker engine did not start {target.image}: {why}") from error

    def close(self) -> None:
        self._cleanup.close()

    def _volume(self) -> Mount:
        """Not a folder of ours, since we could not remove what another user writes there."""
        options = {"type": "tmpfs", "device": "tmpfs", "o": "mode=777"}
        volume = self._engine.client.volumes.create(driver_opts=options, labels=self._labels)
        return Mount(str(self._home), volume.name, no_copy=True)

    def _open(self, port: int, folder: Path) -> RunningContainer:
        if not self._tunnel.stdout.readline():
            raise self._no_tunnel(self._tunnel.log_tail())
        python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
        needed = {*_SYSTEM, sys.base_prefix, os.path.realpath(sys.base_prefix)}
        mounts = [_read_only(Path(each)) for each in sorted(needed) if os.path.exists(each)]
        mounts += [_read_only(Path(tunnel.__file__), "/tunnel.py")]
        mounts += [_read_only(folder / tunnel.SOCKET, f"/{tunnel.SOCKET}"), self._shared]
        log = folder / "holder.log"
        holder = RunningContainer(
            self._engine,
            self._empty_image(),
            (python, "-I", "-S", "/tunnel.py", "hand", str(port)),
            log=log,
            labels=self._labels,
            network="none",
            mounts=mounts,
        )
        deadline = time.monotonic() + _OPEN_SECONDS
        while not select.select([self._tunnel.stdout], [], [], 0.05)[0]:
            if holder.exit_code() is not None or time.monotonic() > deadline:
                raise self._no_tunnel(last_lines(log, 3) or "no answer")
        if not self._tunnel.stdout.readline():
            raise self._no_tunnel(self._tunnel.log_tail(3))
        return holder

    def _empty_image(self) -> str:
        changes = [f"LABEL {key}={value}" for key, value in self._labels.items()]
        said = self._engine.client.api.import_image_from_data(_EMPTY_TAR, changes=changes)
        last = json.loads(said.splitlines()[-1])
        if "error" in last:
            raise self._no_tunnel(last["error"])
        return str(last["status"])

    def _no_tunnel(self, why: str) -> HarnessError:
        return HarnessError(
            f"{self._target.spec}: image: no container could be connected to the proxy ({why}). "
            "That needs an engine that shares this machine's kernel and files, which one in a "
            f"virtual machine or outside our own container does not. Use such an engine, or "
            f"{_OTHERWISE}."
        )


def _engine(target: Target) -> DockerClient:
    if sys.platform != "linux":
        raise InputError(f"{target.spec}: image: it needs Linux: run there, or {_OTHERWISE}")
    return connect(f"{target.spec}: image: it", _OTHERWISE)


def _image_id(engine: DockerClient, target: Target) -> str:
    """By its id, so that every start runs the same image even if the tag moves."""
    images, name = engine.client.images, str(target.image)
    try:
        try:
            return str(images.get(name).id)
        except ImageNotFound:
            return str(images.pull(name).id)
    except APIError as error:
        raise InputError(
            f"{target.spec}: image: the engine does not have {name}, and cannot pull it "
            f"({reason(error)}): correct the name, build it, or run `docker login`"
        ) from error
    except ENGINE_ERRORS as error:
        raise HarnessError(f"the Docker engine does not answer: {reason(error)}") from error


def _with_named(kubeconfig: Path) -> Iterator[Path]:
    """A kubeconfig, and the certificates that it names."""
    yield kubeconfig
    for each in json.loads(kubeconfig.read_text())["clusters"]:
        if authority := each["cluster"].get("certificate-authority"):
            yield Path(authority)


def _read_only(path: Path, inside: str | None = None) -> Mount:
    return Mount(inside or str(path), str(path), type="bind", read_only=True)
