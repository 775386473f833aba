"""One call that answers with JSON."""
