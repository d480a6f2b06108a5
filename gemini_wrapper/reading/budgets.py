"""How much goes into one prompt."""

HUNTING_TOKENS = {"shallow": 180_000, "medium": 100_000, "deep": 50_000}
"""A model recalls less from a full window, so what must miss nothing is done in shards, by depth."""
UNDERSTANDING_TOKENS = 400_000
"""For what needs things seen together."""
NOTES_CHARACTERS = 120_000
