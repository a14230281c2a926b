"""AMD GCN."""
