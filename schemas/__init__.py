"""JSON Schemas, one a model answer."""
