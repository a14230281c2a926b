"""The prover of rules, and the checker of selections."""
