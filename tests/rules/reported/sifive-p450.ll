; At most 2: the factor of two cancels against the exact shift: SRLI and SH2ADD.
define i64 @rescale_size(i64 %bytes) {
  %items = lshr exact i64 %bytes, 4
  %r = mul i64 %items, 20
  ret i64 %r
}

; At most 2: one shift left and one shift right, both on the whole register.
define i64 @tilt_of(i16 signext %packed) {
  %up = shl i16 %packed, 3
  %field = ashr i16 %up, 11
  %r = sext i16 %field to i64
  ret i64 %r
}

; At most 4: no call: two loads, XOR and SNEZ.
define zeroext i1 @ids_differ(ptr %mine, ptr %theirs) {
  %order = call signext i32 @memcmp(ptr %mine, ptr %theirs, i64 8)
  %r = icmp ne i32 %order, 0
  ret i1 %r
}

declare signext i32 @memcmp(ptr, ptr, i64)

; At most 4: the mask is loaded (2), then AND and ORC.B.
define i64 @lanes_with_bit_three(i64 %lanes) {
  %flags = and i64 %lanes, 578721382704613384
  %above = shl i64 %flags, 5
  %lowest = lshr i64 %flags, 3
  %r = sub i64 %above, %lowest
  ret i64 %r
}

; At most 2: BSET of the zero register and SUB, with no -1 in a register.
define ptr @back_one_block(i64 %order, ptr %end) {
  %minus = shl nsw i64 -1, %order
  %r = getelementptr i8, ptr %end, i64 %minus
  ret ptr %r
}

; At most 2: SRLI and SLLI.UW, with no mask in a register.
define i64 @slot_offset(i64 %handle) {
  %moved = shl i64 %handle, 3
  %r = and i64 %moved, 2199023255040
  ret i64 %r
}
