"""The `guided` strategy: a tagger finds the entities, and a judge rules on proposed relations."""
