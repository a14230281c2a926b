; z15 after switches: dense cases become one jump through a table.
define i32 @f(i32 %x, i32 %y) {
  switch i32 %x, label %other [ i32 3, label %a  i32 4, label %b  i32 5, label %c  i32 7, label %d
                                i32 8, label %a  i32 9, label %c ]
a:
  ret i32 %y
b:
  ret i32 20
c:
  ret i32 31
d:
  ret i32 45
other:
  ret i32 0
}
