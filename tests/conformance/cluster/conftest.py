import os

# No test may ask the real download sites. Nothing can listen on port 0.
for mirror in ("SCHEDCHECK_KUBERNETES_MIRROR", "SCHEDCHECK_ENVTEST_MIRROR"):
    os.environ.setdefault(mirror, "http://127.0.0.1:0")
