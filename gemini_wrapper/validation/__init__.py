"""Checks on what a model said."""
