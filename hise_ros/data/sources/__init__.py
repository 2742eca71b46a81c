"""Frame sources, one file each. `recognise.open_source` picks the one that fits a path."""
