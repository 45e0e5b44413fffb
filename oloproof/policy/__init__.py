"""Evidence and a policy in, metrics and a decision out. Nothing here reads or writes a file."""
