"""A client from a kubeconfig that authenticates with a token or a client certificate file."""

import base64
import ssl
from pathlib import Path
from typing import Any

import orjson

from reference_impl.objects import Json
from reference_impl.scheduler.client import Client


class KubeconfigError(ValueError):
    """A kubeconfig cannot be used."""


def connect(path: Path) -> Client:
    try:
        config = _parse(path.read_bytes())
        context = _named(config, "context", config["current-context"])
        cluster = _named(config, "cluster", context["cluster"])
        user = _named(config, "user", context["user"])
        headers = {"Authorization": f"Bearer {user['token']}"} if "token" in user else {}
        return Client(cluster["server"], _tls(cluster, user, path.parent), headers)
    except KeyError as error:
        raise KubeconfigError(f"{path}: {error} is missing: add it") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise KubeconfigError(f"{path} is not a usable kubeconfig: {error}") from error


def _parse(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # Imported late: the harness writes JSON, and a subject is started many times in a run.
        import yaml

        try:
            return yaml.safe_load(data)
        except yaml.YAMLError as error:
            raise ValueError("it is neither JSON nor YAML") from error


def _named(config: Json, kind: str, name: str) -> Json:
    entries: dict[str, Json] = {each["name"]: each[kind] for each in config[f"{kind}s"]}
    return entries[name]


def _tls(cluster: Json, user: Json, folder: Path) -> ssl.SSLContext:
    file, data = cluster.get("certificate-authority"), cluster.get("certificate-authority-data")
    context = ssl.create_default_context(
        cafile=folder / file if file else None,
        cadata=base64.b64decode(data).decode() if data else None,
    )
    # From Python 3.13 the default is stricter than the certificates that an apiserver makes itself.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if "client-certificate" in user:
        context.load_cert_chain(folder / user["client-certificate"], folder / user["client-key"])
    return context
