"""Model calls as targets: each has a key, is replayed if it is stored, and is paid for if not."""
