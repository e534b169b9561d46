"""Edits to a trace, each of which takes one circumstance out and leaves the rest as it is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import MISSING, fields, replace
from typing import Any

from reference_impl.objects import HOSTNAME
from strategies.steps import AddNode, DelayWatch, Intercept, ResumeWatch
from strategies.steps.trace import AnyStep

Steps = Sequence[AnyStep]
# Each step of the original has a slot, so that several edits can name steps by their numbers.
Slots = list[list[AnyStep]]
Edit = Callable[[Slots], None]


def edited(steps: Steps, edits: Iterable[Edit]) -> list[AnyStep]:
    slots = [[step] for step in steps]
    for edit in edits:
        edit(slots)
    return [step for slot in slots for step in slot]


def together(*edits: Edit) -> Edit:
    def edit(slots: Slots) -> None:
        for each in edits:
            each(slots)

    return edit


def rewrite(numbers: Iterable[int], change: Callable[[Any], Any]) -> Edit:
    """Put each of these steps through `change`, which may give None to drop it."""
    chosen = list(numbers)

    def edit(slots: Slots) -> None:
        for number in chosen:
            slots[number] = [new for step in slots[number] if (new := change(step))]

    return edit


def drop(*numbers: int) -> Edit:
    return rewrite(numbers, lambda step: None)


def append(step: AnyStep) -> Edit:
    return lambda slots: slots[-1].append(step)


def drop_pods(steps: Steps, names: Iterable[str]) -> Edit:
    unwanted = set(names)
    return drop(*(n for n, step in enumerate(steps) if getattr(step, "pod", None) in unwanted))


def let_through(number: int) -> Edit:
    """An intercept lets its write pass. It stays, so that later ones meet the same writes."""
    return rewrite(
        [number],
        lambda step: replace(step, outcome="pass") if isinstance(step, Intercept) else step,
    )


def unhurried(steps: Steps, watch: str) -> Edit:
    """The subject hears of each change to one kind before the next step."""
    return rewrite(
        range(len(steps)),
        lambda step: None if step == DelayWatch(watch) else replace(step, no_wait=False),
    )


def catch_up_after(number: int, watch: str) -> Edit:
    """A delayed watch delivers what it has so far, and then falls behind again."""
    return lambda slots: slots[number].extend((ResumeWatch(watch), DelayWatch(watch)))


def made_before(steps: Steps, number: int, field: str, name: str) -> Edit:
    """The next step that makes an object comes before step `number`."""
    making = [f"{verb}-{field.replace('_', '-')}" for verb in ("add", "create", "generate", "set")]
    makers = [
        later
        for later, step in enumerate(steps)
        if later > number and step.do in making and getattr(step, field, None) == name
    ]

    def edit(slots: Slots) -> None:
        if makers:
            slots[number][:0], slots[makers[0]] = slots[makers[0]], []

    return edit


def rename_from(steps: Steps, number: int, field: str) -> Edit:
    """The object that one step creates gets a name that no earlier one had."""
    old = getattr(steps[number], field)

    def renamed(step: Any) -> Any:
        if getattr(step, field, None) != old:
            return step
        if isinstance(step, AddNode):
            step = replace(step, labels={HOSTNAME: old, **step.labels})
        return replace(step, **{field: f"{old[:24]}-{number}"})

    return rewrite(range(number, len(steps)), renamed)


def reset(value: Any, path: Sequence[str]) -> Any:
    """A step, or a part of one, with a nested field back at its default."""
    name, *rest = path
    if rest:
        return replace(value, **{name: reset(getattr(value, name), rest)})
    return replace(value, **{name: default(value, name)})


def default(value: Any, name: str) -> Any:
    """The default of a dataclass's field, or MISSING."""
    field = next(each for each in fields(value) if each.name == name)
    return field.default if field.default_factory is MISSING else field.default_factory()
