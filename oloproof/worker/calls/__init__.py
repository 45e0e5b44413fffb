"""The parent's side of model calls: it reads each one, masks it, and asks the build what to do."""
