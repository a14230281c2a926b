; z15 after switches: scattered cases with one destination become a test of one bit.
define i32 @f(i8 %x) {
  switch i8 %x, label %no [ i8 9, label %yes  i8 13, label %yes  i8 32, label %yes  i8 44, label %yes ]
yes:
  ret i32 1
no:
  ret i32 0
}
