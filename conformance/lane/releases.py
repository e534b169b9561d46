"""The features that an apiserver's release is too old for."""

from conformance.cluster.versions import is_before
from strategies.features import APISERVER_SINCE, Feature, Features


def unserved(features: Features, version: str) -> Features:
    dated = features & APISERVER_SINCE.keys()
    return frozenset(each for each in dated if is_before(version, APISERVER_SINCE[each]))


def needs_release(feature: Feature, version: str) -> str:
    return (
        f"{feature} needs kube-apiserver {APISERVER_SINCE[feature]} or later, and this is {version}"
    )
