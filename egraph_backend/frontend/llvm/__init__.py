"""LLVM IR as input: LLVM parses and prints it, and the modules here read that text."""
