"""The values that generated objects share with the harness's own probes and fixtures."""

GPU = "example.com/gpu"
PRIORITIES = (-10, 0, 10, 100, 1_000_000_000)
