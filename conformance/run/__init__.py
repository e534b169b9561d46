"""One run from its options to its exit code: a controller, and an xdist worker for each lane."""
