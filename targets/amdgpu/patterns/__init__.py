"""The rules that form GCN's own target nodes."""
