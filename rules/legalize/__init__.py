"""Rules that reach legal types and operations. They know a target by its `Legality` alone."""
