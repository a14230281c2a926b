define i32 @f(ptr %p, i32 %n) {
entry:
  %empty = icmp eq i32 %n, 0
  br i1 %empty, label %done, label %add
add:
  %v = load i32, ptr %p
  %twice = shl i32 %n, 1
  %sum = add i32 %v, %twice
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %sum, %add ]
  ret i32 %r
}
