"""Reading LLVM IR into functions of terms."""
