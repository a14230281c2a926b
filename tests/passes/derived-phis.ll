; z15 after derived-phis: a field's address and a narrow copy come from other phis.
define i32 @f(ptr %p, ptr %q, i32 %n, i1 %c) {
entry:
  %pf = getelementptr i8, ptr %p, i64 8
  %wide = zext i32 %n to i64
  br i1 %c, label %other, label %join
other:
  %qf = getelementptr i8, ptr %q, i64 8
  br label %join
join:
  %base = phi ptr [ %p, %entry ], [ %q, %other ]
  %field = phi ptr [ %pf, %entry ], [ %qf, %other ]
  %long = phi i64 [ %wide, %entry ], [ 7, %other ]
  %short = phi i32 [ %n, %entry ], [ 7, %other ]
  store i64 %long, ptr %base
  store i32 %short, ptr %field
  ret i32 %short
}
