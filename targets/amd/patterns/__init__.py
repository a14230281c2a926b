"""The rules that form the nodes which GCN and R600 share."""
