"""The rules of x86 alone."""
