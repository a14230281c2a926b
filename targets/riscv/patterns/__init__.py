"""The rules of RISC-V alone."""
