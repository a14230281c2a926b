"""What x86-64-v3 has, by LLVM's names. A host that has all of it runs the code."""

_VECTORS = "sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 fma f16c"
FEATURES = frozenset(f"64bit cmov bmi bmi2 lzcnt popcnt movbe {_VECTORS}".split())
