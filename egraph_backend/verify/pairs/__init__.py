"""Pairs of IR functions in Alive2's manner, `@src` and `@tgt`: judged, and taken as rules."""
