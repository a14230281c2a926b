; The sum of n bytes, each times (gain + 3). n is at least 1.
define i32 @weighted_sum(ptr %p, i64 %n, i32 %gain) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %at = getelementptr i8, ptr %p, i64 %i
  %byte = load i8, ptr %at
  %wide = zext i8 %byte to i32
  %factor = add i32 %gain, 3
  %scaled = mul i32 %wide, %factor
  %total = add i32 %sum, %scaled
  %next = add i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %done, label %loop
done:
  ret i32 %total
}
