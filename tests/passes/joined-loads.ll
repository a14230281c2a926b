; sifive-p450 after joined-loads: two bytes that are only put side by side become one load.
define i16 @f(ptr %p) {
  %low = load i8, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %next
  %a = zext i8 %low to i16
  %b = zext i8 %high to i16
  %moved = shl i16 %b, 8
  %both = or i16 %a, %moved
  ret i16 %both
}
