; sifive-p450 after short-comparisons: a test for equality compares two overlapping words; an order is a call.
declare i32 @memcmp(ptr, ptr, i64)

define i1 @f(ptr %p, ptr %q) {
  %same = call i32 @memcmp(ptr %p, ptr %q, i64 11)
  %a = icmp eq i32 %same, 0
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 4)
  %b = icmp slt i32 %order, 0
  %r = or i1 %a, %b
  ret i1 %r
}
