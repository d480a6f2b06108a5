"""Starting, awaiting, resuming and cancelling jobs: all that a front end may call."""
