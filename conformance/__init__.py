"""The conformance suite: machines, invariants and the harness that runs them."""
