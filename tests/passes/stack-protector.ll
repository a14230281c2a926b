; z15 after stack-protector: the array and the variable whose address escapes share the guard's slot.
declare void @use(ptr, ptr)
define i32 @f() sspstrong {
  %buffer = alloca [12 x i8]
  %escapes = alloca i32
  %stays = alloca i32
  store volatile i32 1, ptr %stays
  call void @use(ptr %buffer, ptr %escapes)
  %r = load i32, ptr %stays
  ret i32 %r
}
