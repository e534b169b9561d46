"""How to generate each hard constraint, and how to block a pod with it."""
