"""The rule that format-1-later.toml names."""

from conformance import Rule


def check(pod, node, neighbours):
    return "it is of another pool" if pod.get("pool") != node.get("pool") else None


RULE = Rule("pools", check, {"pool": ["a", "b"]}, {"pool": ["a", "b"]})
