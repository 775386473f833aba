"""What a model said about one group, checked against the text and the domain."""
