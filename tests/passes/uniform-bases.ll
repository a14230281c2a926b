; gfx900 after uniform-bases: a sum that cannot wrap is split into a base and a word; one that may is left.
define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %row) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %exact = add nsw i32 %row, %lane
  %from = getelementptr i32, ptr addrspace(1) %p, i32 %exact
  %value = load i32, ptr addrspace(1) %from
  %wraps = add i32 %lane, %value
  %to = getelementptr i32, ptr addrspace(1) %p, i32 %wraps
  store i32 %value, ptr addrspace(1) %to
  ret void
}
