"""The routes of the HTTP API, one module to a subject."""
