; sifive-p450 after reciprocals: the two divisors that the loop does not change get reciprocals.
define i32 @f(i32 %n, i32 %u, i32 %s) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %x = phi i32 [ %n, %entry ], [ %y, %loop ]
  %a = urem i32 %x, %u
  %b = sdiv i32 %x, %s
  %c = udiv i32 %n, %i
  %ab = xor i32 %a, %b
  %y = sub i32 %ab, %c
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret i32 %y
}
