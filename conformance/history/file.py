"""The file form of a history, one entry a line. It can be judged again without a cluster."""

import json

from pydantic import TypeAdapter

from conformance.history import History

VERSION = 1
_ADAPTER = TypeAdapter(History)


def dumps(history: History) -> str:
    data = _ADAPTER.dump_python(history, mode="json", by_alias=True)
    entries = ",\n".join(json.dumps(entry) for entry in data.pop("entries"))
    head = json.dumps({"schema_version": VERSION, **data, "features": sorted(data["features"])})
    return f'{head[:-1]}, "entries": [\n{entries}\n]}}\n'


def loads(text: str) -> History:
    return _ADAPTER.validate_json(text)
