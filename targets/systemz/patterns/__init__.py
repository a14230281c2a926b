"""The rules that form SystemZ's target nodes."""
