"""The reference scheduler, which takes the annotation `acme.example/share` for a resource."""

import json
import runpy

import orjson

SHARE = "acme.example/share"


def as_resource(raw):
    if amount := raw.get("metadata", {}).get("annotations", {}).get(SHARE):
        if "containers" in raw["spec"]:
            raw["spec"]["containers"][0]["resources"]["requests"][SHARE] = amount
        else:
            raw["status"]["allocatable"][SHARE] = amount
    return raw


if __name__ == "__main__":
    loads = orjson.loads
    orjson.loads = lambda data: json.loads(orjson.dumps(loads(data)), object_hook=as_resource)
    runpy.run_module("reference_impl.scheduler", run_name="__main__")
