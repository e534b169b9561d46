"""The commands and their options. Each imports what it needs, so that `--help` is quick."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from conformance.errors import InputError
from conformance.run import options as parse
from conformance.run.display import Display
from conformance.run.options import Options

DEFAULT_TARGET = "kube-scheduler"
DEFAULT_OUT = "results"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 nothing found but known issues, 1 a violation, 2 bad usage or input, "
    "3 no verdict, 128+N ended by signal N.",
)

_TARGET_HELP = "kube-scheduler[@VERSION], reference[+FLAW], another built-in name, or a TOML file."
TargetName = Annotated[str, Argument(metavar="[TARGET]", help=_TARGET_HELP)]
Out = Annotated[str, Option(metavar="DIR", help="Where the reports and findings go.")]
Strict = Annotated[bool, Option("--strict", help="Fail on built-in known issues too.")]
ClusterName = Annotated[
    str | None,
    Option(
        "--cluster",
        metavar="CLUSTER",
        help="local[@VERSION] (the default), k3s[@VERSION], k3s-binary[@PATH], a folder with "
        "kube-apiserver and etcd, or the kubeconfig of an apiserver without nodes.",
    ),
]
BaselineName = Annotated[
    str | None,
    Option(
        "--baseline",
        metavar="TARGET",
        help="What fails in the same way on this target is inherited, and does not fail the run. "
        "By default the release that the target extends; none turns that off.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Give one of the target's variables. Repeatable."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedcheck {version('schedcheck')}")
        raise Exit


@app.callback()
def schedcheck(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find bugs in a Kubernetes scheduler's cache, preemption and eviction."""


@app.command()
def run(
    context: typer.Context,
    target: TargetName = DEFAULT_TARGET,
    budget: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="How long to search, like 90s, 10m or 1h30m. Start-up and reduction come on top. "
            "By default 60s, or no limit with --examples.",
        ),
    ] = None,
    examples: Annotated[
        int | None, Option(metavar="N", min=1, max=10**12, help="Stop after N examples in all.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, max=2**63 - 1, help="By default a fresh one, which is printed."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=256, help="How many lanes. By default several a core."),
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="Generate and judge only these of the target's features; core means none.",
        ),
    ] = None,
    cluster: ClusterName = None,
    level: Annotated[
        str | None,
        Option(
            "--level",
            metavar="LEVEL",
            help="black-box or component. By default each that the target supports.",
        ),
    ] = None,
    fail_fast: Annotated[
        bool, Option("--fail-fast", help="Stop at the first finding that is not a known issue.")
    ] = False,
    strict: Strict = False,
    baseline: BaselineName = None,
    corpus: Annotated[
        str | None,
        Option(metavar="DIR", help="Keep failing traces here, and replay them first."),
    ] = None,
    assignments: Assignments = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Search for violations, reduce each to a few steps, and write the reports."""
    options = Options(
        target=target,
        out=parse.path(out, "--out"),
        variables=parse.variables(assignments or ()),
        cluster=cluster,
        strict=strict,
        budget=parse.budget(budget, examples),
        examples=examples,
        seed=seed,
        workers=workers,
        features=parse.features(features or ()),
        level=parse.level(level),
        fail_fast=fail_fast,
        corpus=None if corpus is None else parse.path(corpus, "--corpus"),
        baseline=baseline,
    )
    if isinstance(context.obj, list):
        context.obj.append(options)
        return
    from conformance.run import pytest_session, searching

    raise Exit(searching.run(options, pytest_session.run_pytest, Display(), forked=True))


def run_options(arguments: Sequence[str]) -> Options:
    """What `schedcheck run` would make of these arguments, without running."""
    parsed: list[Options] = []
    with suppress(SystemExit):
        app(["run", *arguments], prog_name="schedcheck", obj=parsed)
    if not parsed:
        raise InputError("--schedcheck takes the arguments of `schedcheck run`")
    return parsed[0]


@app.command()
def replay(
    trace: Annotated[str, Argument(metavar="TRACE", help="A finding's trace.json, or its folder.")],
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="By default the one that the trace names.")
    ] = None,
    cluster: ClusterName = None,
    strict: Strict = False,
    baseline: BaselineName = None,
    assignments: Assignments = None,
    out: Out = DEFAULT_OUT,
    reduce: Annotated[
        bool, Option("--reduce", help="Also reduce what fails, for up to 15 minutes.")
    ] = False,
) -> None:
    """Take the steps of a saved trace again, and judge what happens."""
    from conformance.run import replaying

    variables = parse.variables(assignments or ())
    folder = parse.path(out, "--out")
    options = Options(
        target or "", folder, variables, cluster, strict, baseline=baseline, reduce=reduce
    )
    raise Exit(replaying.run(parse.path(trace, "TRACE"), options, Display()))


@app.command()
def doctor(
    target: TargetName = DEFAULT_TARGET,
    cluster: ClusterName = None,
    assignments: Assignments = None,
) -> None:
    """Check that a target starts and does its job, and say what is missing if not."""
    from conformance.cluster.backends import Backend, run_name
    from conformance.doctor.doctor import doctor as examine
    from conformance.run.cluster_setup import hosted
    from conformance.targets.loading import load_target

    loaded, name = load_target(target, parse.variables(assignments or ())), run_name()
    with hosted(Backend.named(cluster), loaded, name) as host:
        code = examine(host.endpoint, loaded, Display(live=False).say, run=name)
    raise Exit(code)


@app.command()
def judge(
    history: Annotated[
        str, Argument(metavar="HISTORY", help="A finding's history.json, or its folder.")
    ],
    target: Annotated[
        str | None,
        Argument(metavar="[TARGET]", help="The target whose waivers and rule apply, if any."),
    ] = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Judge a saved history again, with no cluster."""
    from conformance.run import judging

    options = Options(target or "", parse.path(out, "--out"))
    raise Exit(judging.run(parse.path(history, "HISTORY"), options, Display()))


@app.command()
def init() -> None:
    """Write a target file to fill in."""
    from conformance.targets.init import init as write_starter

    write_starter(Path(), Display(live=False).say)


@app.command("list")
def list_(
    what: Annotated[
        str, Argument(metavar="WHAT", help="One of targets, invariants, features and flaws.")
    ],
) -> None:
    """List built-in names, one a line when piped."""
    from conformance.cli.listing import show

    show(what)
