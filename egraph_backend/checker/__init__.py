"""Translation validation: machine code against the IR that it came from.

It reads meanings and calling conventions, and neither rules nor the e-graph.
"""
