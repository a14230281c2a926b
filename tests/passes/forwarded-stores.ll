; gfx900 after forwarded-stores: the first load takes the copied word; the second follows a store that may overlap.
define i32 @f(ptr addrspace(1) %from, ptr addrspace(5) %to, ptr addrspace(5) %other) {
  call void @llvm.memcpy.p5.p1.i32(ptr addrspace(5) align 4 %to, ptr addrspace(1) align 4 %from, i32 20, i1 false)
  %last = getelementptr i8, ptr addrspace(5) %to, i32 16
  %a = load i32, ptr addrspace(5) %last
  store i32 7, ptr addrspace(5) %other
  %b = load i32, ptr addrspace(5) %last
  %r = sub i32 %a, %b
  ret i32 %r
}
