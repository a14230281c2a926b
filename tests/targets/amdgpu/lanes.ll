; Control flow and memory that go wrong only when the lanes of a wave disagree.

; The counter is the same in all lanes until they leave, each at its own turn.
define i32 @leaves_at_its_own_turn(i32 %a) {
entry:
  %limit = and i32 %a, 3
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %next, %turn ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %limit
  br i1 %more, label %turn, label %done
done:
  ret i32 %next
}

define i32 @condition_from_its_last_turn(i32 %a) {
entry:
  %limit = and i32 %a, 3
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %next, %turn ]
  %next = add i32 %i, 1
  %odd = trunc i32 %i to i1
  %more = icmp ult i32 %i, %limit
  br i1 %more, label %turn, label %done
done:
  %r = select i1 %odd, i32 %a, i32 77
  ret i32 %r
}

define i32 @two_ways_out(i32 %a, i32 %b) {
entry:
  %first = and i32 %a, 3
  %second = and i32 %b, 3
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i32 %i, %first
  br i1 %found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %second
  br i1 %more, label %turn, label %done
done:
  %how = phi i1 [ true, %turn ], [ false, %latch ]
  %r = select i1 %how, i32 %i, i32 -1
  ret i32 %r
}

define i32 @uniform_values_meet(ptr addrspace(1) %p, i32 %a, i32 inreg %x, i32 inreg %y) {
entry:
  %is = icmp slt i32 %a, 0
  br i1 %is, label %then, label %else
then:
  store volatile i32 1, ptr addrspace(1) %p
  %t = icmp ult i32 %x, %y
  br label %done
else:
  store volatile i32 2, ptr addrspace(1) %p
  %e = icmp eq i32 %a, %y
  br label %done
done:
  %word = phi i32 [ %x, %then ], [ %y, %else ]
  %flag = phi i1 [ %t, %then ], [ %e, %else ]
  %r = select i1 %flag, i32 %word, i32 %a
  ret i32 %r
}

define i32 @cases(i32 %a, i32 %b) {
  %low = and i32 %a, 3
  switch i32 %low, label %other [ i32 0, label %zero
                                  i32 2, label %two ]
zero:
  ret i32 %b
two:
  %sum = add i32 %a, %b
  ret i32 %sum
other:
  ret i32 5
}

define i8 @narrow_update(ptr addrspace(1) %p, i8 %a) {
  %old = atomicrmw nand ptr addrspace(1) %p, i8 %a seq_cst
  ret i8 %old
}

define i1 @narrow_swap(ptr addrspace(3) %p, i16 %a, i16 %b) {
  %pair = cmpxchg ptr addrspace(3) %p, i16 %a, i16 %b monotonic monotonic
  %is = extractvalue { i16, i1 } %pair, 1
  ret i1 %is
}

define void @overlapping_move(ptr addrspace(3) %p, i32 %a, i32 %n) {
  %gap = and i32 %a, 7
  %q = getelementptr i8, ptr addrspace(3) %p, i32 %gap
  %from = getelementptr i8, ptr addrspace(3) %p, i32 3
  %length = and i32 %n, 19
  call void @llvm.memmove(ptr addrspace(3) %q, ptr addrspace(3) %from, i32 %length, i1 false)
  ret void
}

define amdgpu_kernel void @packed_arguments(ptr addrspace(1) %p, i8 %a, i16 %b, <3 x i8> %c, i64 %d) {
  %item = call i32 @llvm.amdgcn.workitem.id.y()
  %q = getelementptr { i8, i16, <3 x i8>, i64 }, ptr addrspace(1) %p, i32 %item
  %s1 = insertvalue { i8, i16, <3 x i8>, i64 } poison, i8 %a, 0
  %s2 = insertvalue { i8, i16, <3 x i8>, i64 } %s1, i16 %b, 1
  %s3 = insertvalue { i8, i16, <3 x i8>, i64 } %s2, <3 x i8> %c, 2
  %s4 = insertvalue { i8, i16, <3 x i8>, i64 } %s3, i64 %d, 3
  store { i8, i16, <3 x i8>, i64 } %s4, ptr addrspace(1) %q
  ret void
}
