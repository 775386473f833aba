"""Which names mean the same thing, within a document and across documents."""
