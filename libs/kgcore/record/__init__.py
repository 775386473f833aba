"""What each document said and what the user changed, and the graph that is derived from both."""
