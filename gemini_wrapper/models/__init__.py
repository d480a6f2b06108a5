"""Reaching a model: backends, and the wrappers around a call."""
