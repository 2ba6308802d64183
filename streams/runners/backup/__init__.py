"""Backups of a store or a cluster, in a folder or an object store, and restores into either."""
