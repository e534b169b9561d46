"""The runnable reference scheduler: `python -m reference_impl.scheduler --kubeconfig FILE`.

`core`, `outbox` and `store` decide, and are pure. `reflector` and `loop` have the threads and I/O.
"""
