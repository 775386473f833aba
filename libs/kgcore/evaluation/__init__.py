"""Scoring an extraction against a gold file."""
