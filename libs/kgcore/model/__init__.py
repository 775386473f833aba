"""The typed values that pass between the steps: text, runs, a group's findings, a document's record, the graph."""
