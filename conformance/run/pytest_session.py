"""A pytest session that takes nothing from the working directory or the user's pytest set-up."""

import os

import pytest

from conformance.processes import scratch_folder
from conformance.run.controller import Controller

# These would print, write files, or swallow the error of a lane's thread.
_LEFT_OUT = (
    "cacheprovider",
    "faulthandler",
    "logging",
    "terminal",
    "threadexception",
    "tmpdir",
    "unraisableexception",
)


def run_pytest(controller: Controller) -> None:
    # Workers read these too, so they stay changed.
    for name in [each for each in os.environ if each.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with scratch_folder() as root:
        (root / "pytest.ini").write_text("[pytest]\n")
        arguments = [
            f"--config-file={root / 'pytest.ini'}",
            "--noconftest",
            "--assert=plain",
            "--capture=no",
            *(f"-pno:{name}" for name in _LEFT_OUT),
            "-pxdist.plugin",
            "-pconformance.plugin",
            str(root),
        ]
        pytest.main(arguments, plugins=[controller])
