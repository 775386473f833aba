"""From bytes to text, from text to sentences, from sentences to groups."""
