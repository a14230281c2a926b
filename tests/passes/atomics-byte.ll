; gfx900 after mask-lanes: a byte is updated within its word, and lanes leave the loop one by one.
define i8 @f(ptr addrspace(1) %p, i8 %x) {
  %old = atomicrmw add ptr addrspace(1) %p, i8 %x monotonic
  ret i8 %old
}
