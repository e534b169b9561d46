"""Whether a mutant of the reference counts. The search has no say in that."""

from importlib import import_module

from reference_impl.flaws import parts
from tests.reference_impl.scheduler.bench import Bench, waiting

_MODULES = (
    "test_cache",
    "test_preemption",
    "constraints.test_fit",
    "scheduler.test_core",
    "scheduler.test_batch",
    "scheduler.test_prebind",
)


def tell_a_mutant_apart() -> bool:
    """It binds a plain pod, and decides otherwise than one of the reference's written rules says.

    Any exception but a failed assertion is raised: such a mutant crashes at once.
    """
    if Bench(parts(None)).pod(waiting("a", 1)) != ["bind a n"]:
        return False
    modules = (import_module(f"tests.reference_impl.{name}") for name in _MODULES)
    broken = False
    for test in (each for module in modules for each in vars(module).values()):
        try:
            if hasattr(test, "rule"):
                test.rule(parts(None))
        except AssertionError:
            broken = True
    return broken
