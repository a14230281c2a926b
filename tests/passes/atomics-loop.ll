; z15 after atomics: an update that no instruction makes becomes a loop around a swap.
define i32 @f(ptr %p, i32 %x) {
  %old = atomicrmw umax ptr %p, i32 %x seq_cst
  ret i32 %old
}
