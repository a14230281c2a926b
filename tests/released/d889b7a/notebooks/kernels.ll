; Small model-written kernels: pixel formats, saturation and indexing.
define i32 @rgb565_pack(i32 %p) {
entry:
  %shr = lshr i32 %p, 8
  %and = and i32 %shr, 63488
  %shr1 = lshr i32 %p, 5
  %and2 = and i32 %shr1, 2016
  %or = or disjoint i32 %and, %and2
  %shr3 = lshr i32 %p, 3
  %and4 = and i32 %shr3, 31
  %or5 = or disjoint i32 %or, %and4
  ret i32 %or5
}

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

define i32 @rgba_average(i32 %a, i32 %b) {
entry:
  %and = and i32 %b, %a
  %xor = xor i32 %b, %a
  %and1 = lshr i32 %xor, 1
  %shr = and i32 %and1, 2139062143
  %add = add i32 %shr, %and
  ret i32 %add
}

define i32 @bitfield_insert_var(i32 %x, i32 %v, i32 %off, i32 %w) {
entry:
  %notmask = shl nsw i32 -1, %w
  %sub = xor i32 %notmask, -1
  %shl1 = shl i32 %sub, %off
  %not = xor i32 %shl1, -1
  %and = and i32 %x, %not
  %shl26 = and i32 %v, %sub
  %and3 = shl i32 %shl26, %off
  %or = or i32 %and, %and3
  ret i32 %or
}

define i32 @morton3_compact(i32 %x) {
entry:
  %and = and i32 %x, 153391689
  %shr = lshr i32 %and, 2
  %xor = or disjoint i32 %shr, %and
  %and1 = and i32 %xor, 51130563
  %shr2 = lshr i32 %and1, 4
  %xor3 = or disjoint i32 %shr2, %and1
  %and4 = and i32 %xor3, 50393103
  %shr5 = lshr i32 %and4, 8
  %and7 = lshr i32 %xor, 16
  %shr8 = and i32 %and7, 768
  %0 = or disjoint i32 %shr8, %shr5
  %xor9 = or disjoint i32 %0, %and4
  %and10 = and i32 %xor9, 1023
  ret i32 %and10
}

define i32 @clamp_to_byte(i32 %x) {
entry:
  %elt.max = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %0 = call i32 @llvm.umin.i32(i32 %elt.max, i32 255)
  ret i32 %0
}

define i8 @sadd_sat_i8(i8 %a, i8 %b) {
entry:
  %0 = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  ret i8 %0
}

define i32 @q16_mul(i32 %a, i32 %b) {
entry:
  %conv = sext i32 %a to i64
  %conv1 = sext i32 %b to i64
  %mul = mul nsw i64 %conv1, %conv
  %shr = lshr i64 %mul, 16
  %conv2 = trunc i64 %shr to i32
  ret i32 %conv2
}

define i32 @checked_add_or_zero(i32 %a, i32 %b) {
entry:
  %0 = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %1 = extractvalue { i32, i1 } %0, 1
  %2 = extractvalue { i32, i1 } %0, 0
  %cond = select i1 %1, i32 0, i32 %2
  ret i32 %cond
}

define i32 @flag_select(i32 %f, i32 %a, i32 %b) {
entry:
  %and = and i32 %f, 64
  %tobool.not = icmp eq i32 %and, 0
  %cond = select i1 %tobool.not, i32 %b, i32 %a
  ret i32 %cond
}

define i32 @compare_three_way(i32 %a, i32 %b) {
entry:
  %sub = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)
  ret i32 %sub
}

define i32 @index3d_bounded(i32 %x, i32 %y, i32 %z, i32 %w, i32 %h) {
entry:
  %and = and i32 %z, 1023
  %and1 = and i32 %h, 1023
  %mul = mul nuw nsw i32 %and1, %and
  %and2 = and i32 %y, 1023
  %add = add nuw nsw i32 %mul, %and2
  %and3 = and i32 %w, 1023
  %mul4 = mul nuw nsw i32 %add, %and3
  %and5 = and i32 %x, 1023
  %add6 = add nuw nsw i32 %mul4, %and5
  ret i32 %add6
}

define i32 @tiled_offset(i32 %x, i32 %y, i32 %tw) {
entry:
  %and1 = lshr i32 %y, 3
  %shr = and i32 %and1, 8191
  %and2 = and i32 %tw, 8191
  %mul = mul nuw nsw i32 %shr, %and2
  %and = lshr i32 %x, 3
  %shr3 = and i32 %and, 8191
  %add = add nuw nsw i32 %mul, %shr3
  %mul4 = shl nuw i32 %add, 6
  %and5 = shl i32 %y, 3
  %mul6 = and i32 %and5, 56
  %add7 = or disjoint i32 %mul4, %mul6
  %and8 = and i32 %x, 7
  %add9 = or disjoint i32 %add7, %and8
  ret i32 %add9
}

