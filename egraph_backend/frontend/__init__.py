"""The three readers, each of which gives an `ir.Function`: LLVM IR, dumps, and `Dag`."""
