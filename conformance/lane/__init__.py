"""A lane: the part of a shared apiserver that one subject has to itself."""
