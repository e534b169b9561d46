"""The hard constraints, in the order in which their obstacles are reported."""

from reference_impl.constraints import (
    claims,
    gates,
    host_ports,
    node_affinity,
    pod_affinity,
    resources,
    spread,
    taints,
)

CONSTRAINTS = (
    gates.GATES,
    taints.CORDON,
    taints.TAINTS,
    node_affinity.NODE_SELECTOR,
    node_affinity.NODE_AFFINITY,
    host_ports.HOST_PORTS,
    resources.RESOURCES,
    resources.POD_COUNT,
    spread.SPREAD,
    pod_affinity.AFFINITY,
    pod_affinity.ANTI_AFFINITY,
    pod_affinity.REPULSION,
    claims.DEVICE_CLAIMS,
    claims.VOLUME_CLAIMS,
    claims.SINGLE_POD_VOLUMES,
    claims.ATTACH_LIMITS,
)
