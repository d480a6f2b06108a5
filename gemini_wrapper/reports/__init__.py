"""Views of a result: the short reply, pages and the report."""
