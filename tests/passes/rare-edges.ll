; z15 after rare-edges: the constant for the early exit is not loaded on every turn.
define i32 @f(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %more ]
  %x = load i32, ptr %p
  %bad = icmp eq i32 %x, 9
  br i1 %bad, label %done, label %more
more:
  %next = getelementptr i8, ptr %p, i64 4
  %end = icmp eq i32 %x, 0
  br i1 %end, label %done, label %loop
done:
  %r = phi i32 [ -1, %loop ], [ 5, %more ]
  ret i32 %r
}
