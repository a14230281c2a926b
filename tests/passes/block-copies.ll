; gfx900 after block-copies: a short copy becomes loads and stores.
define void @f(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 4 %to, ptr addrspace(1) align 4 %from, i64 22, i1 false)
  ret void
}
