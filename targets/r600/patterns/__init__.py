"""The rules that form R600's own target nodes."""
