; Idioms as clang writes them. A comment names a CPU and all the instructions that it needs.

; gfx900 V_SAD_U8_e64
define i32 @sad_bytes(i32 %0, i32 %1) {
  %3 = and i32 %0, 255
  %4 = and i32 %1, 255
  %5 = sub nsw i32 %3, %4
  %6 = tail call i32 @llvm.abs.i32(i32 %5, i1 true)
  %7 = lshr i32 %0, 8
  %8 = and i32 %7, 255
  %9 = lshr i32 %1, 8
  %10 = and i32 %9, 255
  %11 = sub nsw i32 %8, %10
  %12 = tail call i32 @llvm.abs.i32(i32 %11, i1 true)
  %13 = add nuw nsw i32 %12, %6
  %14 = lshr i32 %0, 16
  %15 = and i32 %14, 255
  %16 = lshr i32 %1, 16
  %17 = and i32 %16, 255
  %18 = sub nsw i32 %15, %17
  %19 = tail call i32 @llvm.abs.i32(i32 %18, i1 true)
  %20 = add nuw nsw i32 %19, %13
  %21 = lshr i32 %0, 24
  %22 = lshr i32 %1, 24
  %23 = sub nsw i32 %21, %22
  %24 = tail call i32 @llvm.abs.i32(i32 %23, i1 true)
  %25 = add nuw nsw i32 %24, %20
  ret i32 %25
}

; gfx1100 V_DOT4_U32_U8
define i32 @dot_bytes(i32 %0, i32 %1, i32 %2) {
  %4 = and i32 %0, 255
  %5 = and i32 %1, 255
  %6 = mul nuw nsw i32 %4, %5
  %7 = add i32 %6, %2
  %8 = lshr i32 %0, 8
  %9 = and i32 %8, 255
  %10 = lshr i32 %1, 8
  %11 = and i32 %10, 255
  %12 = mul nuw nsw i32 %9, %11
  %13 = add i32 %12, %7
  %14 = lshr i32 %0, 16
  %15 = and i32 %14, 255
  %16 = lshr i32 %1, 16
  %17 = and i32 %16, 255
  %18 = mul nuw nsw i32 %15, %17
  %19 = add i32 %18, %13
  %20 = lshr i32 %0, 24
  %21 = lshr i32 %1, 24
  %22 = mul nuw nsw i32 %20, %21
  %23 = add i32 %22, %19
  ret i32 %23
}

; gfx1100 V_DOT4_U32_U8
define i32 @v4_dot(i32 %0, i32 %1, i32 %2) {
  %4 = bitcast i32 %0 to <4 x i8>
  %5 = zext <4 x i8> %4 to <4 x i32>
  %6 = bitcast i32 %1 to <4 x i8>
  %7 = zext <4 x i8> %6 to <4 x i32>
  %8 = mul nuw nsw <4 x i32> %7, %5
  %9 = tail call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %8)
  %10 = add i32 %9, %2
  ret i32 %10
}

; gfx1100 S_MOV_B32 V_DOT4_U32_U8 V_LSHRREV_B32_e64
define i32 @luma(i32 %0) {
  %2 = lshr i32 %0, 16
  %3 = and i32 %2, 255
  %4 = mul nuw nsw i32 %3, 77
  %5 = lshr i32 %0, 8
  %6 = and i32 %5, 255
  %7 = mul nuw nsw i32 %6, 150
  %8 = and i32 %0, 255
  %9 = mul nuw nsw i32 %8, 29
  %10 = add nuw nsw i32 %9, 128
  %11 = add nuw nsw i32 %10, %7
  %12 = add nuw nsw i32 %11, %4
  %13 = lshr i32 %12, 8
  ret i32 %13
}

; gfx900 V_LERP_U8_e64
define i32 @rgba_average(i32 %a, i32 %b) {
entry:
  %and = and i32 %b, %a
  %xor = xor i32 %b, %a
  %and1 = lshr i32 %xor, 1
  %shr = and i32 %and1, 2139062143
  %add = add i32 %shr, %and
  ret i32 %add
}

; gfx1100 V_LERP_U8_e64
define i32 @v4_avg(i32 %0, i32 %1) {
  %3 = bitcast i32 %0 to <4 x i8>
  %4 = zext <4 x i8> %3 to <4 x i32>
  %5 = bitcast i32 %1 to <4 x i8>
  %6 = zext <4 x i8> %5 to <4 x i32>
  %7 = add nuw nsw <4 x i32> %4, splat (i32 1)
  %8 = add nuw nsw <4 x i32> %7, %6
  %9 = lshr <4 x i32> %8, splat (i32 1)
  %10 = trunc nuw <4 x i32> %9 to <4 x i8>
  %11 = bitcast <4 x i8> %10 to i32
  ret i32 %11
}

; gfx900 V_MED3_I32_e64
define i32 @sign(i32 %0) {
  %2 = ashr i32 %0, 31
  %3 = icmp ne i32 %0, 0
  %4 = zext i1 %3 to i32
  %5 = or i32 %2, %4
  ret i32 %5
}

; z15 LRV
define i32 @load_le32(ptr %0) {
  %2 = load i8, ptr %0, align 1
  %3 = zext i8 %2 to i32
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 1
  %5 = load i8, ptr %4, align 1
  %6 = zext i8 %5 to i32
  %7 = shl nuw nsw i32 %6, 8
  %8 = or disjoint i32 %7, %3
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 2
  %10 = load i8, ptr %9, align 1
  %11 = zext i8 %10 to i32
  %12 = shl nuw nsw i32 %11, 16
  %13 = or disjoint i32 %8, %12
  %14 = getelementptr inbounds nuw i8, ptr %0, i64 3
  %15 = load i8, ptr %14, align 1
  %16 = zext i8 %15 to i32
  %17 = shl nuw i32 %16, 24
  %18 = or disjoint i32 %13, %17
  ret i32 %18
}

; z15 LLH
define i32 @load_be16(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %3 = load i8, ptr %2, align 1
  %4 = zext i8 %3 to i32
  %5 = shl nuw nsw i32 %4, 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 5
  %7 = load i8, ptr %6, align 1
  %8 = zext i8 %7 to i32
  %9 = or disjoint i32 %5, %8
  ret i32 %9
}

; z15 LG
define i64 @load_be64(ptr %0) {
  %2 = load i8, ptr %0, align 1
  %3 = zext i8 %2 to i64
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 1
  %5 = load i8, ptr %4, align 1
  %6 = zext i8 %5 to i64
  %7 = shl nuw nsw i64 %3, 16
  %8 = shl nuw nsw i64 %6, 8
  %9 = or disjoint i64 %7, %8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 2
  %11 = load i8, ptr %10, align 1
  %12 = zext i8 %11 to i64
  %13 = or disjoint i64 %9, %12
  %14 = getelementptr inbounds nuw i8, ptr %0, i64 3
  %15 = load i8, ptr %14, align 1
  %16 = zext i8 %15 to i64
  %17 = shl nuw nsw i64 %13, 16
  %18 = shl nuw nsw i64 %16, 8
  %19 = or disjoint i64 %17, %18
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %21 = load i8, ptr %20, align 1
  %22 = zext i8 %21 to i64
  %23 = or disjoint i64 %19, %22
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 5
  %25 = load i8, ptr %24, align 1
  %26 = zext i8 %25 to i64
  %27 = shl nuw nsw i64 %23, 16
  %28 = shl nuw nsw i64 %26, 8
  %29 = or disjoint i64 %27, %28
  %30 = getelementptr inbounds nuw i8, ptr %0, i64 6
  %31 = load i8, ptr %30, align 1
  %32 = zext i8 %31 to i64
  %33 = or disjoint i64 %29, %32
  %34 = shl nuw i64 %33, 8
  %35 = getelementptr inbounds nuw i8, ptr %0, i64 7
  %36 = load i8, ptr %35, align 1
  %37 = zext i8 %36 to i64
  %38 = or disjoint i64 %34, %37
  ret i64 %38
}

; z15 ST
define void @store_be32(ptr %0, i32 %1) {
  %3 = lshr i32 %1, 24
  %4 = trunc nuw i32 %3 to i8
  store i8 %4, ptr %0, align 1
  %5 = lshr i32 %1, 16
  %6 = trunc i32 %5 to i8
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 1
  store i8 %6, ptr %7, align 1
  %8 = lshr i32 %1, 8
  %9 = trunc i32 %8 to i8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 2
  store i8 %9, ptr %10, align 1
  %11 = trunc i32 %1 to i8
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 3
  store i8 %11, ptr %12, align 1
  ret void
}

; z15 STRV
; gfx900 FLAT_STORE_DWORD
define void @store_le32(ptr %0, i32 %1) {
  %3 = trunc i32 %1 to i8
  store i8 %3, ptr %0, align 1
  %4 = lshr i32 %1, 8
  %5 = trunc i32 %4 to i8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 1
  store i8 %5, ptr %6, align 1
  %7 = lshr i32 %1, 16
  %8 = trunc i32 %7 to i8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 2
  store i8 %8, ptr %9, align 1
  %10 = lshr i32 %1, 24
  %11 = trunc nuw i32 %10 to i8
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 3
  store i8 %11, ptr %12, align 1
  ret void
}

; z15 LRVR RLL
define i32 @rgba_swap_red_blue(i32 %p) {
entry:
  %and = and i32 %p, -16711936
  %shr = lshr i32 %p, 16
  %and1 = and i32 %shr, 255
  %or = or disjoint i32 %and1, %and
  %and2 = shl i32 %p, 16
  %shl = and i32 %and2, 16711680
  %or3 = or disjoint i32 %or, %shl
  ret i32 %or3
}

; z15 RISBGN RISBGN RISBGN
define i32 @rgb10a2_pack(i32 %r, i32 %g, i32 %b, i32 %a) {
entry:
  %and = and i32 %r, 1023
  %and1 = shl i32 %g, 10
  %shl = and i32 %and1, 1047552
  %or = or disjoint i32 %shl, %and
  %and2 = shl i32 %b, 20
  %shl3 = and i32 %and2, 1072693248
  %or4 = or disjoint i32 %or, %shl3
  %shl5 = shl i32 %a, 30
  %or6 = or disjoint i32 %or4, %shl5
  ret i32 %or6
}

; gfx900 V_BFE_I32_e64 V_BFI_B32_e64
define i32 @flag_select(i32 %f, i32 %a, i32 %b) {
entry:
  %and = and i32 %f, 64
  %tobool.not = icmp eq i32 %and, 0
  %cond = select i1 %tobool.not, i32 %b, i32 %a
  ret i32 %cond
}

; gfx900 V_SUB_I32_e64 V_MED3_I32_e64
define i32 @compare_three_way(i32 %a, i32 %b) {
entry:
  %sub = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)
  ret i32 %sub
}

; gfx1100 V_MUL_HI_I32_e64 V_LSHRREV_B32_e64 V_ADD_U32_e64
define i32 @sdiv3(i32 %0) {
  %2 = sdiv i32 %0, 3
  ret i32 %2
}

; gfx1100 V_PERM_B32_e64
define i32 @v4_swz(i32 %0) {
  %2 = bitcast i32 %0 to <4 x i8>
  %3 = shufflevector <4 x i8> %2, <4 x i8> poison, <4 x i32> <i32 2, i32 1, i32 0, i32 3>
  %4 = bitcast <4 x i8> %3 to i32
  ret i32 %4
}

; z15 ALSI LHI LOCHI
define i32 @count_with_carry(ptr %p) {
  %old = load i32, ptr %p
  %both = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %old, i32 1)
  %new = extractvalue { i32, i1 } %both, 0
  %carry = extractvalue { i32, i1 } %both, 1
  store i32 %new, ptr %p
  %r = select i1 %carry, i32 5, i32 7
  ret i32 %r
}

; The flag is wanted before the store that could set it.
define void @flag_before_store(ptr %p, ptr %q) {
  %old = load i32, ptr %p
  %both = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %old, i32 1)
  %new = extractvalue { i32, i1 } %both, 0
  %flag = extractvalue { i32, i1 } %both, 1
  %pinned = freeze i1 %flag
  store i32 %new, ptr %p
  store i1 %pinned, ptr %q
  ret void
}

; The flag is wanted again after another instruction has set the condition code.
define i32 @flag_twice(ptr %p, ptr %q, i32 %a) {
  %old = load i32, ptr %p
  %both = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %old, i32 1)
  %new = extractvalue { i32, i1 } %both, 0
  %flag = extractvalue { i32, i1 } %both, 1
  store i32 %new, ptr %p
  %first = select i1 %flag, i32 %a, i32 3
  %mixed = xor i32 %first, 77
  store i32 %mixed, ptr %q
  %second = select i1 %flag, i32 9, i32 %mixed
  ret i32 %second
}

; A load between two stores keeps them apart.
define i8 @read_between(ptr %p, ptr %q) {
  store i8 1, ptr %p
  %seen = load i8, ptr %q
  %next = getelementptr inbounds i8, ptr %p, i64 1
  store i8 2, ptr %next
  ret i8 %seen
}

; gfx900 FLAT_LOAD_DWORDX2 FLAT_STORE_DWORDX2
define void @copy_two_words(ptr %p, ptr %q) {
  %both = load <2 x float>, ptr %p
  store <2 x float> %both, ptr %q
  ret void
}

; z15 SRK AHIK
define i32 @constant_minuend(i32 %a, i32 %b) {
  %less = sub i32 28, %a
  %sum = add i32 %less, %b
  ret i32 %sum
}

; z15 CGFI SELGR
define i64 @select_what_is_equal(i64 %a, i64 %b) {
  %is = icmp ne i64 %a, 100000
  %either = select i1 %is, i64 %b, i64 100000
  ret i64 %either
}

; z15 CGHI LGHI LOCGHI
define i64 @extended_choice(i64 %a) {
  %is = icmp eq i64 %a, 0
  %either = select i1 %is, i32 9, i32 70
  %wide = zext i32 %either to i64
  ret i64 %wide
}
