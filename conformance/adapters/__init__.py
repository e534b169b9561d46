"""Adapters: how a cache, preemptor or evictor is put in front of the component machines."""
