"""Reading a graph: the vector index, search, merge suggestions, paths and questions."""
