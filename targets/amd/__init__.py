"""The nodes and rules that AMD's GPU targets have in common."""
