"""OOD detectors, one to a file. A higher score means more in-distribution."""
