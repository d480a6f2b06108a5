"""The local code index: definitions, references, search and ranking."""
