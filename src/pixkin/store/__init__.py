"""All of a collection's SQL, with its snapshots and locks. docs/storage.md describes the format."""
