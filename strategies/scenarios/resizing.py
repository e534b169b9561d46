"""A resize to which the kubelet has not yet answered, and a pod that wants the room in between."""

from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import quantity
from reference_impl.objects import Container, PodSpec
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import CreatePod, ReportSize, ResizePod


def resize(factory: StepFactory) -> Steps:
    """A pod shrinks and the kubelet follows, or it grows and the kubelet refuses."""
    rng, world = factory.rng, factory.cluster.world()
    node = rng.choice(world.nodes)
    room = FIT.free(node, world)["cpu"]
    if room < 4 or len(world.pods) >= MOST_PODS:
        return
    small, large = ({"cpu": quantity("cpu", each)} for each in (room // 4, room))
    grows = rng.chance(0.5)
    spec = PodSpec((Container(small if grows else large),))
    yield (pod := factory.resident(CreatePod(factory.pod_name(world), spec), node))
    yield ReportSize(pod.pod)
    yield ResizePod(pod.pod, large if grows else small)
    yield factory.pinned(factory.plain_pod(factory.cluster.world(), {"cpu": room // 2}), node)
    yield from at_times(factory, 0.25, [pod.pod])
    yield ReportSize(pod.pod, refuse=grows != rng.chance(0.2))
