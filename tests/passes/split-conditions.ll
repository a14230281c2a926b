; z15 after split-conditions: each comparison gets its branch, and the phi its edges.
define i32 @f(i32 %x, i32 %y) {
entry:
  %p = icmp slt i32 %x, 3
  %q = icmp eq i32 %y, 9
  %both = and i1 %p, %q
  br i1 %both, label %yes, label %end
yes:
  br label %end
end:
  %r = phi i32 [ %x, %entry ], [ 7, %yes ]
  ret i32 %r
}
