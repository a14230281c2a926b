; sifive-u54 after known-signs: only the side on which the word is not negative gets the promise.
define i64 @f(i32 signext %n) {
entry:
  %failed = icmp slt i32 %n, 0
  br i1 %failed, label %negative, label %positive
negative:
  %a = zext i32 %n to i64
  ret i64 %a
positive:
  %b = zext i32 %n to i64
  ret i64 %b
}
