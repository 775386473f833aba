"""Two passes of pipe-delimited lines: entities and properties, then relations."""
