"""What a collection keeps on disk: the SQLite catalog, which holds all SQL, snapshots, and the writer's lock."""
