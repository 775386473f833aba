"""The HTTP API and the web explorer: a thin shell around the desk and the workspace."""
