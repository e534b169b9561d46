"""A lane on a real apiserver, with the test as the proxy's client."""

import http.client
import json
import ssl
from contextlib import ExitStack
from pathlib import Path

import pytest

from conformance.lane.lane import open_lane
from strategies.steps import AddNode, CreatePod


class Caller:
    """A process of the subject's, with the kubeconfig that it was given."""

    def __init__(self, kubeconfig):
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self.token = config["users"][0]["user"]["token"]
        self._host = cluster["server"].removeprefix("https://")
        authority = Path(cluster["certificate-authority"]).read_text()
        self._context = ssl.create_default_context(cadata=authority)
        self._connections = []

    def connect(self):
        connection = http.client.HTTPSConnection(self._host, timeout=60, context=self._context)
        self._connections.append(connection)
        return connection

    def send(self, method, path, body=None, content_type="application/json", accept="*/*"):
        """The connection on which the request has been sent."""
        headers = {"Authorization": f"Bearer {self.token}", "Accept": accept}
        if body is not None:
            headers["Content-Type"] = content_type
        connection = self.connect()
        connection.request(method, path, json.dumps(body) if type(body) is dict else body, headers)
        return connection

    def open(self, *arguments, **named):
        return self.send(*arguments, **named).getresponse()

    def call(self, *arguments, **named):
        """The answer's status and JSON body."""
        response = self.open(*arguments, **named)
        return response.status, json.loads(response.read())

    def close(self):
        for connection in self._connections:
            connection.close()


@pytest.fixture
def lanes(endpoint):
    """Opens a lane that has the node n1 and the pod a."""
    with ExitStack() as stack:

        def opened():
            lane = stack.enter_context(open_lane(endpoint))
            lane.begin("scheduler", frozenset())
            lane.take(AddNode("n1", {"cpu": "4"}))
            lane.take(CreatePod("a"))
            return lane

        yield opened


@pytest.fixture
def lane(lanes):
    return lanes()


@pytest.fixture
def admit(lanes):
    """Admits a process to a lane. With None for its name, it has the lane's first kubeconfig."""
    with ExitStack() as stack:

        def admitted(lane, process="subject"):
            caller = Caller(lane.site.admit(process) if process else lane.site.kubeconfig)
            stack.callback(caller.close)
            return caller

        yield admitted


@pytest.fixture
def subject(lane, admit):
    return admit(lane, None)


@pytest.fixture
def pods(lane):
    """The path of the pods in the lane's first namespace."""
    return f"/api/v1/namespaces/{lane.names.namespace('default')}/pods"


@pytest.fixture
def pod(lane, pods):
    return f"{pods}/{lane.names.real('a')}"


@pytest.fixture
def binding(lane):
    return {"metadata": {"name": lane.names.real("a")}, "target": {"name": lane.names.real("n1")}}
