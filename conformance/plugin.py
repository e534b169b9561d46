"""The pytest plugin: `pytest -p conformance.plugin -n 8 --schedcheck="TARGET [OPTIONS]"`.

It has no entry point. Loaded into every pytest session of an environment, it would collide with
a project's own package named `conformance`.
"""

import shlex
from dataclasses import replace

import pytest

from conformance.errors import InputError, SchedcheckError
from conformance.run.messages import KEY, Job
from conformance.run.signals import leave_interrupt_to_controller
from conformance.run.worker_channel import WorkerChannel

_STARTED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("schedcheck").addoption(
        "--schedcheck",
        metavar="ARGUMENTS",
        help="Run the suite in place of other tests, with the arguments of `schedcheck run`.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Nest the whole of pytest's session in a run, which owns the cluster and the exit code."""
    arguments = config.getoption("schedcheck")
    idle = config.option.help or config.option.version or config.option.collectonly
    if arguments is None or idle or hasattr(config, "workerinput") or _STARTED in config.stash:
        return None
    config.stash[_STARTED] = True
    from conformance.run.display import complain

    try:
        return _run(config, arguments)
    except SchedcheckError as error:
        complain(str(error))
        return error.exit_code


def pytest_configure(config: pytest.Config) -> None:
    if KEY not in getattr(config, "workerinput", {}):
        return
    text, channel = config.workerinput[KEY]  # type: ignore[attr-defined]
    job = Job.loads(text)
    own_end = WorkerChannel(channel, job.disposable)
    if job.disposable:
        leave_interrupt_to_controller()
    # After the channel, so that a worker can be ended while it still imports.
    from conformance.run.worker import Worker

    config.pluginmanager.register(Worker(job, own_end))


def _run(config: pytest.Config, arguments: str) -> int:
    from xdist.workermanage import parse_tx_spec_config

    from conformance.cli.commands import run_options
    from conformance.run import searching
    from conformance.run.controller import Controller
    from conformance.run.display import Display

    if not hasattr(config.option, "tx"):
        raise InputError("--schedcheck needs pytest-xdist: add -p xdist.plugin")
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise InputError(f"--schedcheck: {error}") from None
    options = run_options(words)
    if isinstance(count := config.option.numprocesses, int) and count > 0:
        options = replace(options, workers=count)
    tx = parse_tx_spec_config(config) if config.option.tx and not count else []

    def run_pytest(controller: Controller) -> None:
        config.option.numprocesses = None
        config.pluginmanager.register(controller)
        config.hook.pytest_cmdline_main(config=config)

    return searching.run(options, run_pytest, Display(live=False), tx)
