"""The kinds of value in a target file, each accepting the ways in which people write it."""

import re
import shlex
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from conformance.durations import parse_duration
from conformance.errors import unknown
from strategies.features import Feature
from strategies.steps.documents import advice
from strategies.steps.validation import bad_key

# The most characters in a name or a version; in a path or a sentence; and in an argument or a
# variable, which the kernel limits too.
MAX_NAME, MAX_LINE, MAX_TEXT = 256, 10_000, 100_000
_DNS_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"


class Table(BaseModel):
    """A TOML table with fixed keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(cls._unknown_key(key))
        return data

    @classmethod
    def _unknown_key(cls, key: str) -> str:
        return f"unknown key {key!r}: {advice(key, sorted(cls.model_fields))}"


def _plain(value: str, limit: int) -> str:
    if len(value) > limit:
        raise ValueError(f"it is longer than the limit of {limit} characters")
    if "\0" in value:
        raise ValueError("remove the NUL character")
    return value


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _plain(str(value), MAX_TEXT) if isinstance(value, str | int | float) else value


def _words(value: object) -> object:
    if isinstance(value, str):
        _plain(value, MAX_TEXT)
    try:
        words = shlex.split(value.replace("\\\n", "")) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"{str(error).lower()}: close the quote, or write a list") from None
    if isinstance(words, list) and not (words and words[0]):
        raise ValueError('name the program, like ["./scheduler", "--kubeconfig", "${kubeconfig}"]')
    return words


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def _features(value: object) -> object:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list):
        return names
    known = [feature.value for feature in Feature]
    for name in names:
        if name not in (*known, "core"):
            raise ValueError(unknown("feature", str(name), known))
    return [name for name in names if name != "core"]


def _releases(value: object) -> object:
    if isinstance(value, dict):
        _features([*value])
    return value


def _day(value: object) -> object:
    if isinstance(value, datetime):
        return value.date()
    try:
        return value if isinstance(value, date) else date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a date: write it like 2030-01-31") from None


def _filled(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be empty")
    return _plain(value, MAX_LINE)


def _metadata_key(key: str) -> str:
    if problem := bad_key(key):
        raise ValueError(problem)
    if key.startswith("schedcheck.dev/"):
        raise ValueError(f"{key!r} is schedcheck's own: write the key that your scheduler reads")
    return key


def _annotation_key(key: str) -> str:
    """Unlike a label's, its prefix may have capitals."""
    _metadata_key(key.lower())
    return key


def _own_resource(name: str) -> str:
    if re.fullmatch(r"cpu|memory|pods|(ephemeral-)?storage|hugepages-.*", name.lower()):
        raise ValueError(f"{name!r} is a resource of Kubernetes: give yours another name")
    return name


def _api_object(value: dict[str, Any]) -> dict[str, Any]:
    metadata = value.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    given = {
        "apiVersion": value.get("apiVersion"),
        "kind": value.get("kind"),
        "metadata.name": name,
    }
    for key, text in given.items():
        if not (isinstance(text, str) and text):
            raise ValueError(f"an object needs {key}, as a string")
    return value


def matching(pattern: str, wanted: str) -> AfterValidator:
    """Refuse a string that does not match, saying what is `wanted` instead."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, _plain(value, MAX_LINE)):
            raise ValueError(f"{value!r} will not do: write {wanted}")
        return value

    return AfterValidator(check)


Text = Annotated[str, BeforeValidator(_text)]
NOT_EMPTY = AfterValidator(_filled)
Filled = Annotated[str, NOT_EMPTY]
Name = Annotated[str, AfterValidator(lambda value: _plain(value, MAX_NAME))]
Line = Annotated[str, AfterValidator(lambda value: _plain(value, MAX_LINE))]
Texts = Annotated[tuple[Filled, ...], BeforeValidator(_listed)]
Command = Annotated[tuple[Text, ...], BeforeValidator(_words)]
Seconds = Annotated[float, Field(ge=0, le=86400, strict=True), BeforeValidator(_seconds)]
Day = Annotated[date, BeforeValidator(_day)]
Declared = Annotated[frozenset[Feature], BeforeValidator(_features)]
Release = Annotated[str, matching(r"v?[0-9]{1,9}(\.[0-9]{1,9})*", 'numbers and dots, like "1.33"')]
Releases = Annotated[dict[Feature, Release], BeforeValidator(_releases)]
ApiObject = Annotated[dict[str, JsonValue], AfterValidator(_api_object)]
Environment = dict[Annotated[str, matching(r"[^=\0]+", "a name without `=`")], Text]
DnsName = Annotated[str, matching(_DNS_NAME, "lower-case letters, digits, `-` and `.`")]
Account = Annotated[str, matching(f"{_DNS_NAME}/{_DNS_NAME}", "NAMESPACE/NAME")]
FileName = Annotated[str, matching(r"(?!\.\.?$)[^/\0]{1,200}", "a file name without a folder")]
Plural = Annotated[str, matching(r"[a-z0-9]+", "a lower-case plural, like podgroups")]
LabelKey = Annotated[str, AfterValidator(_metadata_key)]
AnnotationKey = Annotated[str, AfterValidator(_annotation_key)]
ResourceName = Annotated[
    str,
    matching(
        r"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?",
        "up to 63 letters and digits, like gpu-share",
    ),
    AfterValidator(_own_resource),
]
Capacity = Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]
Image = Annotated[str, matching(r"[\w$][!-~]*", "an image, like example.com/acme:1.2")]
ServerVersion = Annotated[
    str,
    matching(r"v?[0-9]{1,9}\.[0-9][-+.0-9A-Za-z]{0,30}", 'a release, like "1.34.3"'),
    AfterValidator(lambda version: version.removeprefix("v")),
]
GateName = Annotated[str, matching(r"([a-z]+:)?[A-Z][0-9A-Za-z]*", "a name like GenericWorkload")]
_ApiVersion = Annotated[
    str,
    matching(
        r"[-.a-z0-9]+(/[a-z0-9]+){0,2}(=true|=false)?",
        "one API version, like scheduling.k8s.io/v1beta1",
    ),
]
ApiVersions = Annotated[tuple[_ApiVersion, ...], BeforeValidator(_listed)]
