; At most 2: no ANDI, since an AND with a value of 0 or 1 clears the other bits.
define i64 @armed_and_below(i1 %armed, i64 %level, i64 %limit) {
  %below = icmp ult i64 %level, %limit
  %both = and i1 %armed, %below
  %r = zext i1 %both to i64
  ret i64 %r
}

; At most 3: the branch tests the XOR that one arm needs anyway, and the constant is never in a register.
define void @note_change(i64 %mode, ptr %log) {
entry:
  %same = icmp eq i64 %mode, 714
  br i1 %same, label %done, label %changed
changed:
  %bits = xor i64 %mode, 714
  store i64 %bits, ptr %log
  br label %done
done:
  ret void
}

; At most 8: the halves are compared as they are loaded: 4 loads, 2 XORs, OR and SEQZ.
define zeroext i1 @same_stamp(ptr %left, ptr %right) {
  %a = load i64, ptr %left, align 4
  %b = load i64, ptr %right, align 4
  %r = icmp eq i64 %a, %b
  ret i1 %r
}

; At most 1: one SEQZ, since only a shift by zero leaves bit 0 set.
define i64 @first_lane(i64 %lane) {
  %moved = shl i64 5, %lane
  %r = and i64 %moved, 1
  ret i64 %r
}

; At most 2: SRAI and then SRLI, with no third shift.
define i64 @page_tag(i64 %address) {
  %page = ashr i64 %address, 13
  %r = and i64 %page, 72057594037927935
  ret i64 %r
}

; At most 3: a shift, so that the constant fits an immediate: SRAI, ADDI, SEQZ.
define zeroext i1 @in_guard_region(i64 %address) {
  %region = and i64 %address, -1048576
  %r = icmp eq i64 %region, -5242880
  ret i1 %r
}

; At most 5: logic and no branch, since both arms share an operand.
define i1 @must_flush(i32 signext %used, i1 %quiet, i1 %dirty) {
  %over = add i32 %used, -40
  %full = icmp ult i32 %over, 24
  %either = or i1 %full, %dirty
  %r = select i1 %quiet, i1 %dirty, i1 %either
  ret i1 %r
}

; At most 2: NOT gives the amount, since the shift reads only its low bits.
define signext i32 @align_top(i32 signext %bits, i32 signext %last) {
  %amount = sub i32 31, %last
  %r = shl i32 %bits, %amount
  ret i32 %r
}

; At most 2: no zero extension, since the branch has shown the word not to be negative.
define void @keep_length(i32 signext %length, ptr %out) {
entry:
  %failed = icmp slt i32 %length, 0
  br i1 %failed, label %done, label %keep
keep:
  %wide = zext i32 %length to i64
  store i64 %wide, ptr %out
  br label %done
done:
  ret void
}

; At most 4: two bytes change places, with no swap of a whole word.
define zeroext i16 @host_order(i16 zeroext %port) {
  %r = call i16 @llvm.bswap.i16(i16 %port)
  ret i16 %r
}

; At most 10: the four bytes are put together in the swapped order: 4 loads, 3 shifts, 3 ORs.
define signext i32 @read_network_word(ptr %wire) {
  %raw = load i32, ptr %wire, align 1
  %r = call i32 @llvm.bswap.i32(i32 %raw)
  ret i32 %r
}

; At most 2: SRLIW and SEQZ, with no mask in a register.
define zeroext i1 @fits_low_field(i64 %entry) {
  %upper = and i64 %entry, 4292870144
  %r = icmp eq i64 %upper, 0
  ret i1 %r
}
