"""What is particular to a kind of object when a step writes it, or a history records it."""
