"""The reference scheduler, which knows of gangs and queues only from its pods' annotations."""

import sys
from dataclasses import replace
from pathlib import Path

from reference_impl.flaws import parts
from reference_impl.objects import Gang, Queue
from reference_impl.objects.pod_json import GANG, QUEUE
from reference_impl.scheduler.kubeconfig import connect
from reference_impl.scheduler.loop import Loop
from reference_impl.scheduler.view import View


class Annotated(View):
    def pod_changed(self, change):
        for raw in filter(None, (change.old, change.new)):
            notes = raw["metadata"].setdefault("annotations", {})
            gang, queue = (notes.get(f"acme.example/{key}") for key in ("gang", "queue"))
            notes |= {GANG: gang, QUEUE: queue}
            if gang:
                self.others.stored[Gang, gang] = 0, Gang(gang, int(notes["acme.example/min"]))
            if queue:
                limit = {"cpu": notes["acme.example/max"]}
                self.others.stored[Queue, queue] = 0, Queue(queue, limit, limit)
        return super().pod_changed(change)


if __name__ == "__main__":
    kubeconfig, *flaw = sys.argv[1:]
    scheduler = replace(parts(*flaw or [None]), view=Annotated).assemble("acme")
    Loop(scheduler, connect(Path(kubeconfig))).run()
