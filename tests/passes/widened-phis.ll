; z15 after widened-phis: loads extend for nothing, so the phi keeps the byte extended.
define i64 @f(ptr %p, ptr %q, i1 %c) {
entry:
  %a = load i8, ptr %p
  br i1 %c, label %other, label %join
other:
  store i8 0, ptr %p
  %b = load i8, ptr %q
  br label %join
join:
  %byte = phi i8 [ %a, %entry ], [ %b, %other ]
  %r = sext i8 %byte to i64
  ret i64 %r
}
