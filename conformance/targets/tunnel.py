"""The program that leads a port in a subject's network namespace to the same port outside.

It uses only the standard library, so that it starts quickly and can run in an empty image.

`open PORT` forks a holder, which makes the namespace, listens in it, and hands the listening
socket out. The parent stays outside, prints the holder's process id, and relays each connection.
`enter PID COMMAND...` joins the holder's namespace and becomes the command.

Where a container engine makes the namespace, the two halves are started apart, and meet at a socket
file in their working folder: `receive PORT` outside, and then `hand PORT` as the holder. The first
prints a line when it is ready for the holder, and another when the tunnel is open.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_LOOPBACK = "127.0.0.1"
SOCKET = "tunnel.sock"


def open_tunnel(port: int) -> None:
    outside, inside = socket.socketpair()
    holder = os.fork()
    if holder == 0:
        outside.close()
        _hold(inside, port)
        return
    inside.close()
    problem, sockets, _, _ = socket.recv_fds(outside, 1024, 1)
    print(holder if sockets else problem.decode(), flush=True)
    if sockets:
        _serve(sockets[0], port)


def receive(port: int) -> None:
    with socket.socket(socket.AF_UNIX) as meeting:
        Path(SOCKET).unlink(missing_ok=True)
        meeting.bind(SOCKET)
        # The engine may run the holder as any user. The folder is private.
        os.chmod(SOCKET, 0o666)
        meeting.listen()
        print("ready", flush=True)
        holder, _ = meeting.accept()
    _, (listener,), _, _ = socket.recv_fds(holder, 1024, 1)
    print("open", flush=True)
    _serve(listener, port)


def hand(port: int) -> None:
    with socket.socket(socket.AF_UNIX) as outside:
        outside.connect(SOCKET)
        _send_listener(outside, port)
        outside.recv(1)


def enter(holder: str, argv: list[str]) -> None:
    kinds = {"user": _CLONE_NEWUSER, "net": _CLONE_NEWNET}
    theirs = {kind: os.open(f"/proc/{holder}/ns/{kind}", os.O_RDONLY) for kind in kinds}
    if _is_ours("net", theirs["net"]):
        sys.exit("the subject's network namespace is gone")
    for kind, flag in kinds.items():
        if not _is_ours(kind, theirs[kind]):
            _libc("setns", theirs[kind], flag)
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(argv[0], argv)


def _hold(parent: socket.socket, port: int) -> None:
    try:
        _unshare()
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        _send_listener(parent, port)
    except (OSError, AttributeError) as error:
        parent.sendall(str(error).encode())
        return
    parent.recv(1)


def _send_listener(outside: socket.socket, port: int) -> None:
    with socket.create_server((_LOOPBACK, port)) as listener:
        socket.send_fds(outside, [b"ok"], [listener.fileno()])


def _unshare() -> None:
    try:
        _libc("unshare", _CLONE_NEWNET)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        _libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNET)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _is_ours(kind: str, namespace: int) -> bool:
    return os.path.samestat(os.fstat(namespace), os.stat(f"/proc/self/ns/{kind}"))


def _libc(function: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _serve(descriptor: int, port: int) -> None:
    listener = socket.socket(fileno=descriptor)
    while True:
        threading.Thread(target=_relay, args=(listener.accept()[0], port), daemon=True).start()


def _relay(subject: socket.socket, port: int) -> None:
    with subject, suppress(OSError), socket.create_connection((_LOOPBACK, port)) as proxy:
        back = threading.Thread(target=_copy, args=(proxy, subject), daemon=True)
        back.start()
        _copy(subject, proxy)
        back.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    if sys.argv[1] == "enter":
        enter(sys.argv[2], sys.argv[3:])
    else:
        {"open": open_tunnel, "receive": receive, "hand": hand}[sys.argv[1]](int(sys.argv[2]))
