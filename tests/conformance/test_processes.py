import resource
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

from conformance.errors import HarnessError
from conformance.masking import keep_secret
from conformance.processes import Process, scratch_folder

FAMILY = ["sh", "-c", "sleep 600 & echo $$ $!; wait"]


def gone(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_stop_ends_grandchildren(eventually):
    with Process(FAMILY, pipes=True) as process:
        pids = [int(each) for each in process.stdout.readline().split()]
        assert process.exit_code() is None
        assert not any(map(gone, pids))
    assert process.exit_code() == -signal.SIGKILL
    eventually(lambda: all(map(gone, pids)))


def test_a_grace_period_lets_it_end_by_itself():
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    process = Process(["sh", "-c", script], pipes=True)
    process.stdout.readline()
    process.stop(grace=60)
    assert process.exit_code() == 7


def test_the_log_is_appended_to_and_its_tail_is_text(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with Process(["sh", "-c", r"echo out; printf 'err \377\n' >&2; exit 3"], log=log) as process:
        assert process.wait(60) == 3
    assert process.log_tail() == "earlier\nout\nerr \ufffd"
    assert process.log_tail(1) == "err \ufffd"


def test_a_program_that_cannot_start_leaves_no_guard(tmp_path):
    before = psutil.Process().children()
    with pytest.raises(FileNotFoundError):
        Process([tmp_path / "absent"])
    assert psutil.Process().children() == before


def test_the_tail_shows_neither_a_secret_nor_part_of_one(tmp_path):
    keep_secret("s3cret-" * 20_000, "hunter2hunter2")
    (log := tmp_path / "log").write_text("s3cret-" * 20_000 + "\n")
    with Process(["echo", "is hunter2hunter2"], log=log) as process:
        process.wait(60)
    assert process.log_tail() == "is ***"


def test_too_many_open_files_is_named_with_its_fix():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        with pytest.raises(HarnessError, match=r"too many open files .*is 3\).*ulimit -n"):
            Process(["true"])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_scratch_folder_is_private_and_removed(tmp_path):
    with pytest.raises(ZeroDivisionError), scratch_folder(tmp_path) as folder:
        (folder / "file").touch()
        assert folder.stat().st_mode & 0o777 == 0o700
        raise ZeroDivisionError
    assert not any(tmp_path.iterdir())


def test_a_scratch_folder_whose_guard_cannot_start_is_not_left_behind(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        with pytest.raises(HarnessError, match="too many open files"), scratch_folder(tmp_path):
            pass
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert not any(tmp_path.iterdir())


def test_nothing_outlives_a_parent_that_is_killed(tmp_path, eventually):
    script = f"""
        import sys, threading
        from pathlib import Path
        from conformance.processes import Process, scratch_folder

        with scratch_folder(Path(sys.argv[1])) as folder:
            (folder / "file").touch()
            started = []
            thread = threading.Thread(target=lambda: started.append(Process({FAMILY}, pipes=True)))
            thread.start()
            thread.join()
            print(started[0].stdout.readline().decode(), flush=True)
            sys.stdin.read()
    """
    home = Path(tmp_path, "a folder's $name")
    home.mkdir()
    command = [sys.executable, "-c", textwrap.dedent(script), home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pids = [int(each) for each in parent.stdout.readline().split()]
        pids += [each.pid for each in psutil.Process(parent.pid).children()]
        assert any(home.iterdir())
        assert not any(map(gone, pids))
        parent.kill()
    eventually(lambda: all(map(gone, pids)) and not any(home.iterdir()))
