"""Hand token-heavy work to Gemini and get back a short answer whose evidence has been checked."""

__version__ = "0.1.0"
