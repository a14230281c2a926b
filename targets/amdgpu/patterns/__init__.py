"""The rules that form GCN's target nodes."""
