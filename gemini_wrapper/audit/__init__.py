"""Finding flaws, verifying and comparing them, and summing them up. Shared by analyze and review."""
