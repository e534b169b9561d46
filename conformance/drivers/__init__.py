"""Drivers: each takes steps on one kind of subject."""
