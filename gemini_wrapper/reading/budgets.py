"""How much goes into one prompt."""

HUNTING_TOKENS = {"shallow": 180_000, "medium": 100_000, "deep": 50_000}
"""A model recalls less from a full window, so what must miss nothing is done in shards, by depth."""
UNDERSTANDING_TOKENS = 400_000
"""For what needs things seen together."""
WHOLE_QUESTION_TOKENS = 180_000
"""The price of a pro model doubles at 200,000 tokens. A shortlist and its look-ups stay below that too."""
SHORTLIST_TOKENS = 114_000
LOOKUP_TOKENS = 22_000
LOOKUP_ROUNDS = 3
NOTES_CHARACTERS = 120_000
MAPPED_FOLDERS = 60
