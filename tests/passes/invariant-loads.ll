; gfx900 after invariant-loads: only what is both noalias and readonly cannot change.
define amdgpu_kernel void @f(ptr addrspace(1) noalias readonly %fixed, ptr addrspace(1) readonly %seen, ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  %a = load i32, ptr addrspace(1) %fixed
  %b = load i32, ptr addrspace(1) %seen
  %sum = add i32 %a, %b
  %next = getelementptr i32, ptr addrspace(1) %out, i32 2
  store i32 %sum, ptr addrspace(1) %next
  ret void
}
