"""Jinja templates, one a step."""
