"""What each command does, from files to records. Reading arguments and printing are elsewhere."""
