; z15 after library-calls: a move between blocks that may overlap is left to the C library.
define void @f(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}
