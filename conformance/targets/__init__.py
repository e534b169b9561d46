"""Targets: what a target file says, and the processes and objects that it stands for."""
