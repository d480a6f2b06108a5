"""Steps that several tasks share."""
