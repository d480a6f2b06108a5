"""Having a model write files for the project, checked and staged."""
