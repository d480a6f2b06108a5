"""One module a way of reaching a model."""
