"""What the syntax tree says about a file."""
