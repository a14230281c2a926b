; z15 after counters: a counter that only ends its loop becomes the number of turns that are left.
define void @f(ptr %p, i64 %n) {
entry:
  %count = and i64 %n, 60
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 1, ptr %p
  %next = add i64 %i, 4
  %end = icmp eq i64 %i, %count
  br i1 %end, label %done, label %loop
done:
  ret void
}
