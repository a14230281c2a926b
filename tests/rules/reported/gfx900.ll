target triple = "amdgcn-amd-amdpal"

; At most 2: S_ADD_U32 and S_CSELECT_B32: the carry says that the sum is zero.
define amdgpu_ps i32 @next_ticket(i32 inreg %restart, i32 inreg %ticket) {
  %next = add i32 %ticket, 1
  %wrapped = icmp eq i32 %next, 0
  %r = select i1 %wrapped, i32 %restart, i32 %next
  ret i32 %r
}

; At most 1: one S_BCNT0_I32_B64.
define amdgpu_ps i32 @idle_lanes(i64 inreg %busy) {
  %ones = call i64 @llvm.ctpop.i64(i64 %busy)
  %narrow = trunc i64 %ones to i32
  %r = sub i32 64, %narrow
  ret i32 %r
}

; At most 1: one S_ASHR_I32, which reads only the low bits of its amount.
define amdgpu_ps i32 @attenuate(i8 inreg %steps, i32 inreg %signal) {
  %amount = zext i8 %steps to i32
  %r = ashr i32 %signal, %amount
  ret i32 %r
}

; At most 2: V_MUL_U32_U24 with SDWA picks both parts, then the add.
define i32 @weigh_alpha(i32 %total, i32 %weights, i32 %colour) {
  %weight = lshr i32 %weights, 16
  %red = and i32 %colour, 255
  %product = mul i32 %weight, %red
  %r = add i32 %total, %product
  ret i32 %r
}

; At most 4: two loads of a word and one V_PERM_B32 with its selector.
define i32 @mix_channels(ptr addrspace(1) %near, ptr addrspace(1) %far) {
  %a = load <16 x i8>, ptr addrspace(1) %near, align 16
  %b = load <16 x i8>, ptr addrspace(1) %far, align 16
  %mixed = shufflevector <16 x i8> %a, <16 x i8> %b, <4 x i32> <i32 26, i32 9, i32 24, i32 11>
  %r = bitcast <4 x i8> %mixed to i32
  ret i32 %r
}

; At most 1: the load keeps the low half.
define <2 x i16> @load_high_half(<2 x i16> %a, ptr %p) {
  %x = load i16, ptr %p
  %z = insertelement <2 x i16> %a, i16 %x, i32 1
  ret <2 x i16> %z
}
