"""Each way of reaching a model. A backend registers itself when its module is imported."""
