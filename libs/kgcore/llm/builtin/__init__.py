"""The built-in model: a tagger and a judge that run on this computer."""
