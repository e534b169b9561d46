"""What is particular to each kind of object when a step writes it."""
