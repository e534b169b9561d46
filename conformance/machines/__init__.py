"""The machines: Hypothesis rules that make steps, and what their examples covered."""
