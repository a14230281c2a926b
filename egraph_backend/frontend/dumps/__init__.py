"""LLVM's SelectionDAG dumps: read into functions, and written from them."""
