"""GCN's own target nodes, each with its meaning. Those that R600 has too are in `amd`."""
