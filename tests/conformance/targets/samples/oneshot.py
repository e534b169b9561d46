"""A one-shot evictor on the reference's, which evicts every labelled pod at once and exits."""

from argparse import ArgumentParser
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from os import environ
from pathlib import Path

from reference_impl.eviction import Announce, Limits
from reference_impl.flaws import parts
from reference_impl.objects import decode_pod
from reference_impl.scheduler.kubeconfig import connect

parser = ArgumentParser()
parser.add_argument("limits", nargs=3, type=int)
parser.add_argument("--flaw")
options = parser.parse_args()
deletes = options.flaw == "deletes"
chosen = parts(None if deletes else options.flaw or None)
client, writes = connect(Path(environ["KUBECONFIG"])), chosen.writes()
evictor = chosen.evictor(Limits(*options.limits))
pool, calls = ThreadPoolExecutor(16), {}


def send(request):
    return client.request(request.method, request.path, request.body, request.content_type)


def carry_out(effects):
    for effect in effects:
        if isinstance(effect, Announce):
            send(writes.event(effect.pod, effect.evicted, effect.message))
        else:
            build = writes.remove if deletes else writes.evict
            calls[pool.submit(send, build(effect.pod, effect.uid))] = effect.pod.uid


for raw in client.request("GET", "/api/v1/pods?labelSelector=evict=yes").body["items"]:
    pod = decode_pod(raw)
    if pod.charged and not pod.terminating:
        carry_out(evictor.evict(pod, "unwanted"))
while calls:
    for call in wait(calls, return_when=FIRST_COMPLETED).done:
        reply = call.result()
        carry_out(evictor.answered(calls.pop(call), None if reply.ok else reply.message))
