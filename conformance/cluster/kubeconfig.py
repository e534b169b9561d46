"""From a kubeconfig file to an Endpoint."""

import base64
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import yaml

from conformance.cluster.endpoint import Endpoint
from conformance.errors import InputError
from conformance.masking import keep_secret, masked
from conformance.processes import scratch_folder

MAX_BYTES = 4 * 1024 * 1024
_USERINFO = re.compile(r"(?P<scheme>\w+://)?(?P<userinfo>.*)@(?P<rest>.*)", re.DOTALL)
_FIX = "check it with `kubectl config view --minify --kubeconfig FILE`"


def read_kubeconfig(path: Path) -> Endpoint:
    """The server and credentials of the file's current context."""
    document = _document(path)
    try:
        endpoint = _without_userinfo(_resolve(document, path.absolute().parent))
        endpoint.ssl_context()
        address = urlsplit(endpoint.url)
        _ = address.port  # Raises if it is not a number.
    except Exception as error:  # On a file of the wrong shape, the loader raises any kind.
        raise InputError(f"{path}: not a usable kubeconfig: {masked(str(error))}; {_FIX}") from None
    if address.scheme not in ("http", "https") or not address.hostname:
        raise InputError(f"{path}: server: {endpoint.url!r} is not an https:// address; {_FIX}")
    if not (endpoint.authorization.isascii() and endpoint.authorization.isprintable()):
        raise InputError(f"{path}: token: it must be one line of ASCII text; {_FIX}")
    return replace(endpoint, description=f"the apiserver of {path.name}")


def _without_userinfo(endpoint: Endpoint) -> Endpoint:
    """Move a name and password out of the URL, which messages show. As in kubectl, a token wins."""
    if not (parts := _USERINFO.fullmatch(endpoint.url)):
        return endpoint
    if any(each in parts["userinfo"] for each in "/?#"):
        raise ValueError("server: percent-encode any / ? # in its password, and any @ in its path")
    name, _, password = parts["userinfo"].partition(":")
    keep_secret(password, unquote(password))
    basic = f"Basic {base64.b64encode(unquote_to_bytes(f'{name}:{password}')).decode()}"
    url = (parts["scheme"] or "") + parts["rest"]
    return replace(endpoint, url=url, authorization=endpoint.authorization or basic)


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a kubeconfig that you can read") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES >> 20} MiB, which is too large for a kubeconfig")
    try:
        document = yaml.safe_load(data)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a credential.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}: not valid YAML{where}; {_FIX}") from None
    if not isinstance(document, dict) or not document.get("current-context"):
        raise InputError(
            f"{path}: current-context is missing; set it with `kubectl config use-context`"
        )
    return document


def _resolve(document: dict[str, Any], home: Path) -> Endpoint:
    from kubernetes.client import Configuration  # Takes most of a second to import.
    from kubernetes.config import kube_config

    def text(file: str | None) -> str:
        return Path(file).read_text() + "\n" if file else ""

    settings = Configuration()
    with scratch_folder() as scratch:
        try:
            kube_config.KubeConfigLoader(
                document, config_base_path=str(home), temp_file_path=str(scratch)
            ).load_and_set(settings)
            return Endpoint(
                url=settings.host,
                authority=text(settings.ssl_ca_cert),
                identity=text(settings.cert_file) + text(settings.key_file),
                authorization=settings.api_key.get("BearerToken", "").strip(),
                verify=settings.verify_ssl,
            )
        finally:
            # The loader would otherwise hand out these deleted files again.
            kube_config._cleanup_temp_files()
