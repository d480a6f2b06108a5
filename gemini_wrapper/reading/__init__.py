"""Having a model read more files than one prompt holds."""
