"""What the subject creates belongs to its lane, and goes with the pod that owns it."""

from strategies.steps import CreatePod, DeletePod


def test_an_owned_object_goes_with_its_pod_and_spares_a_later_one_of_its_name(
    lane, subject, eventually
):
    lane.proxy.scoped.add("configmaps")
    maps = f"/api/v1/namespaces/{lane.names.namespace('default')}/configmaps"

    def create(owner):
        reference = {"apiVersion": "v1", "kind": "Pod", "name": owner["name"], "uid": owner["uid"]}
        body = {"metadata": {"name": "request", "ownerReferences": [reference]}}
        assert subject.send("POST", maps, body).getresponse().status == 201

    def exists():
        return lane.admin.client.request("GET", f"{maps}/request").ok

    for name in ("first", "second"):
        lane.take(CreatePod(name))
    first, second = (lane.watcher.raw("pods", name)["metadata"] for name in ("first", "second"))
    create(first)
    assert subject.send("DELETE", f"{maps}/request", {}).getresponse().status == 200
    create(second)
    lane.take(DeletePod("first"))
    assert exists()
    lane.take(DeletePod("second"))
    assert not exists()
    create(second)
    eventually(lambda: not exists(), timeout=30)
