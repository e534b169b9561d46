"""Scenarios: a few steps that set a situation up, let anything happen in it, and resolve it.

A scenario is a generator: each of its steps is run before it looks at the cluster to make the next.
It aims by trying random steps on the reference first. It knows the kinds of constraint and of
change, and no bug, and prefers the combinations that the run has seen least.
"""
