; z15 after masked-accesses: each lane is stored under a branch of its own.
define void @f(ptr %p, <2 x i32> %v, <2 x i32> %w) {
  %mask = icmp ne <2 x i32> %w, zeroinitializer
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %v, ptr %p, i32 4, <2 x i1> %mask)
  ret void
}
