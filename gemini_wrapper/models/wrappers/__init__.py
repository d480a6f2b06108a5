"""Policies around a call. Each wraps a backend, or another wrapper, and has the same `complete`."""
