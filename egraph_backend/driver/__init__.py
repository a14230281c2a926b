"""The table of stages, and the ways to run it: in batches, in processes, or only in part."""
