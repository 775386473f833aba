"""The MCP server: the graph and the pipeline as tools for an agent."""
