"""Where the record and the vectors are kept."""
