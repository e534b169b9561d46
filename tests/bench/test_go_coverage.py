import shutil
import subprocess
from contextlib import closing

from conformance.targets.loading import load_target
from conformance.targets.subject import Site, Subject
from tests.bench.go_coverage import by_package, profile

PROGRAM = """package main

import ("os"; "os/signal"; "syscall")

func main() {
    ended := make(chan os.Signal, 1)
    signal.Notify(ended, syscall.SIGTERM)
    println("ready")
    if <-ended == nil {
        println("never")
    }
}
"""


def test_a_go_subject_gets_to_write_its_coverage(tmp_path, missing_tool, eventually):
    if not shutil.which("go"):
        missing_tool("go is not on PATH, so no coverage was measured")
    (tmp_path / "main.go").write_text(PROGRAM)
    (tmp_path / "go.mod").write_text("module acme.example/s\n\ngo 1.22\n")
    subprocess.run(["go", "build", "-cover", "-buildvcs=false"], cwd=tmp_path, check=True)
    (counters := tmp_path / "counters").mkdir()
    file = tmp_path / "acme.toml"
    file.write_text('name = "s"\ncommand = ["./s"]\nenv.GOCOVERDIR = "${here}/counters"\n')
    site = Site("l1", {}, {"default": "ns"}, tmp_path, tmp_path / "kubeconfig", 1, None)
    with closing(Subject(load_target(str(file)), site)) as subject:
        subject.start()
        eventually(lambda: "ready" in subject.log())
    assert by_package(profile(counters, None)) == {"acme.example/s": (4, 5)}
