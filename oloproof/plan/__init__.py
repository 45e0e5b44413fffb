"""Settings to a graph of targets: their keys, which are stale, and why. Nothing here runs one."""
