; Model-written kernels: floats, hashes, indices, loops, pixels, saturation and wide values.
target triple = "r600--"

define amdgpu_kernel void @dot4_contract(ptr addrspace(1) %result_out, float %a, float %b, float %c, float %d, float %e, float %f, float %g, float %h) {
entry:
  %mul1 = fmul float %b, %f
  %0 = call float @llvm.fmuladd.f32(float %a, float %e, float %mul1)
  %1 = call float @llvm.fmuladd.f32(float %c, float %g, float %0)
  %2 = call float @llvm.fmuladd.f32(float %d, float %h, float %1)
  store float %2, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @saturate_lerp(ptr addrspace(1) %result_out, float %a, float %b, float %t) {
entry:
  %sub = fsub float %b, %a
  %0 = call float @llvm.fmuladd.f32(float %t, float %sub, float %a)
  %1 = call float @llvm.maxnum.f32(float %0, float 0.000000e+00)
  %2 = call float @llvm.minnum.f32(float %1, float 1.000000e+00)
  store float %2, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @smoothstep01(ptr addrspace(1) %result_out, float %x) {
entry:
  %0 = call float @llvm.maxnum.f32(float %x, float 0.000000e+00)
  %1 = call float @llvm.minnum.f32(float %0, float 1.000000e+00)
  %mul = fmul float %1, %1
  %2 = call float @llvm.fmuladd.f32(float %1, float -2.000000e+00, float 3.000000e+00)
  %mul2 = fmul float %mul, %2
  store float %mul2, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @murmur3_fmix32(ptr addrspace(1) %result_out, i32 %h) {
entry:
  %shr = lshr i32 %h, 16
  %xor = xor i32 %shr, %h
  %mul = mul i32 %xor, -2048144789
  %shr1 = lshr i32 %mul, 13
  %xor2 = xor i32 %shr1, %mul
  %mul3 = mul i32 %xor2, -1028477387
  %shr4 = lshr i32 %mul3, 16
  %xor5 = xor i32 %shr4, %mul3
  store i32 %xor5, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @jenkins_mix32(ptr addrspace(1) %result_out, i32 %a) {
entry:
  %add = add i32 %a, 2127912214
  %shl = shl i32 %a, 12
  %add1 = add i32 %add, %shl
  %shr = lshr i32 %add1, 19
  %0 = xor i32 %add1, %shr
  %xor2 = xor i32 %0, -949894596
  %add3 = add i32 %xor2, 374761393
  %shl4 = shl i32 %xor2, 5
  %add5 = add i32 %add3, %shl4
  %add6 = add i32 %add5, -744332180
  %shl7 = shl i32 %add5, 9
  %xor8 = xor i32 %add6, %shl7
  %add9 = add i32 %xor8, -42973499
  %shl10 = shl i32 %xor8, 3
  %add11 = add i32 %add9, %shl10
  %shr13 = lshr i32 %add11, 16
  %1 = xor i32 %add11, %shr13
  %xor14 = xor i32 %1, -1252372727
  store i32 %xor14, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @sha256_t1(ptr addrspace(1) %result_out, i32 %e, i32 %f, i32 %g, i32 %h, i32 %kw) {
entry:
  %0 = call i32 @llvm.fshl.i32(i32 %e, i32 %e, i32 26)
  %1 = call i32 @llvm.fshl.i32(i32 %e, i32 %e, i32 21)
  %xor = xor i32 %0, %1
  %2 = call i32 @llvm.fshl.i32(i32 %e, i32 %e, i32 7)
  %xor1 = xor i32 %xor, %2
  %and = and i32 %f, %e
  %not = xor i32 %e, -1
  %and2 = and i32 %g, %not
  %xor3 = add i32 %xor1, %and
  %add = add i32 %xor3, %h
  %add4 = add i32 %add, %and2
  %add5 = add i32 %add4, %kw
  store i32 %add5, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @chacha_quarter_round(ptr addrspace(1) %result_out, i32 %a, i32 %b, i32 %c, i32 %d) {
entry:
  %add = add i32 %b, %a
  %xor = xor i32 %d, %add
  %0 = call i32 @llvm.fshl.i32(i32 %xor, i32 %xor, i32 16)
  %add1 = add i32 %0, %c
  %xor2 = xor i32 %add1, %b
  %1 = call i32 @llvm.fshl.i32(i32 %xor2, i32 %xor2, i32 12)
  %add3 = add i32 %1, %add
  %xor4 = xor i32 %add3, %0
  %2 = call i32 @llvm.fshl.i32(i32 %xor4, i32 %xor4, i32 8)
  %add5 = add i32 %2, %add1
  %xor6 = xor i32 %add5, %1
  %3 = call i32 @llvm.fshl.i32(i32 %xor6, i32 %xor6, i32 7)
  %4 = xor i32 %add3, %3
  %5 = xor i32 %4, %2
  %xor9 = xor i32 %5, %add5
  store i32 %xor9, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @index3d_bounded(ptr addrspace(1) %result_out, i32 %x, i32 %y, i32 %z, i32 %w, i32 %h) {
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
  store i32 %add6, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @tiled_offset(ptr addrspace(1) %result_out, i32 %x, i32 %y, i32 %tw) {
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
  store i32 %add9, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @srem10(ptr addrspace(1) %result_out, i32 %x) {
entry:
  %rem = srem i32 %x, 10
  store i32 %rem, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @udiv1000_i64(ptr addrspace(1) %result_out, i64 %x) {
entry:
  %div = udiv i64 %x, 1000
  store i64 %div, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @load_be32(ptr addrspace(1) %result_out, ptr addrspace(1) %p) {
entry:
  %0 = load i8, ptr addrspace(1) %p, align 1
  %conv = zext i8 %0 to i32
  %shl = shl nuw i32 %conv, 24
  %arrayidx1 = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 1
  %1 = load i8, ptr addrspace(1) %arrayidx1, align 1
  %conv2 = zext i8 %1 to i32
  %shl3 = shl nuw nsw i32 %conv2, 16
  %or = or disjoint i32 %shl3, %shl
  %arrayidx4 = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 2
  %2 = load i8, ptr addrspace(1) %arrayidx4, align 1
  %conv5 = zext i8 %2 to i32
  %shl6 = shl nuw nsw i32 %conv5, 8
  %or7 = or disjoint i32 %or, %shl6
  %arrayidx8 = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 3
  %3 = load i8, ptr addrspace(1) %arrayidx8, align 1
  %conv9 = zext i8 %3 to i32
  %or10 = or disjoint i32 %or7, %conv9
  store i32 %or10, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @load_used_twice(ptr addrspace(1) %result_out, ptr addrspace(1) %p, i32 %a, i32 %b) {
entry:
  %0 = load i32, ptr addrspace(1) %p, align 4
  %add = add i32 %0, %a
  %mul = mul i32 %0, %b
  %xor = xor i32 %add, %mul
  store i32 %xor, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @loop_fnv1a(ptr addrspace(1) %result_out, ptr addrspace(1) %p, i32 %n) {
entry:
  %cmp4.not = icmp eq i32 %n, 0
  br i1 %cmp4.not, label %for.cond.cleanup, label %for.body.preheader

for.body.preheader:
  %wide.trip.count = zext i32 %n to i64
  br label %for.body

for.cond.cleanup:
  %h.0.lcssa = phi i32 [ -2128831035, %entry ], [ %mul, %for.body ]
  store i32 %h.0.lcssa, ptr addrspace(1) %result_out
  ret void

for.body:
  %indvars.iv = phi i64 [ 0, %for.body.preheader ], [ %indvars.iv.next, %for.body ]
  %h.05 = phi i32 [ -2128831035, %for.body.preheader ], [ %mul, %for.body ]
  %arrayidx = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 %indvars.iv
  %0 = load i8, ptr addrspace(1) %arrayidx, align 1
  %conv = zext i8 %0 to i32
  %xor = xor i32 %h.05, %conv
  %mul = mul i32 %xor, 16777619
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %exitcond.not = icmp eq i64 %indvars.iv.next, %wide.trip.count
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}

define amdgpu_kernel void @loop_binary_gcd_odd(ptr addrspace(1) %result_out, i32 %a, i32 %b) {
entry:
  %or = or i32 %a, 1
  %tobool.not9 = icmp eq i32 %b, 0
  br i1 %tobool.not9, label %while.end, label %while.body

while.body:
  %a.addr.011 = phi i32 [ %elt.min, %while.body ], [ %or, %entry ]
  %b.addr.010 = phi i32 [ %sub, %while.body ], [ %b, %entry ]
  %0 = call i32 @llvm.cttz.i32(i32 %b.addr.010, i1 true)
  %shr = lshr exact i32 %b.addr.010, %0
  %elt.min = call i32 @llvm.umin.i32(i32 %a.addr.011, i32 %shr)
  %elt.max = call i32 @llvm.umax.i32(i32 %a.addr.011, i32 %shr)
  %sub = sub i32 %elt.max, %elt.min
  %tobool.not = icmp eq i32 %sub, 0
  br i1 %tobool.not, label %while.end, label %while.body

while.end:
  %a.addr.0.lcssa = phi i32 [ %or, %entry ], [ %elt.min, %while.body ]
  store i32 %a.addr.0.lcssa, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @loop_dot_i16(ptr addrspace(1) %result_out, ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %n) {
entry:
  %cmp8.not = icmp eq i32 %n, 0
  br i1 %cmp8.not, label %for.cond.cleanup, label %for.body.preheader

for.body.preheader:
  %wide.trip.count = zext i32 %n to i64
  br label %for.body

for.cond.cleanup:
  %s.0.lcssa = phi i32 [ 0, %entry ], [ %add, %for.body ]
  store i32 %s.0.lcssa, ptr addrspace(1) %result_out
  ret void

for.body:
  %indvars.iv = phi i64 [ 0, %for.body.preheader ], [ %indvars.iv.next, %for.body ]
  %s.09 = phi i32 [ 0, %for.body.preheader ], [ %add, %for.body ]
  %arrayidx = getelementptr inbounds nuw i16, ptr addrspace(1) %a, i64 %indvars.iv
  %0 = load i16, ptr addrspace(1) %arrayidx, align 2
  %conv = sext i16 %0 to i32
  %arrayidx2 = getelementptr inbounds nuw i16, ptr addrspace(1) %b, i64 %indvars.iv
  %1 = load i16, ptr addrspace(1) %arrayidx2, align 2
  %conv3 = sext i16 %1 to i32
  %mul = mul nsw i32 %conv3, %conv
  %add = add nsw i32 %mul, %s.09
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %exitcond.not = icmp eq i64 %indvars.iv.next, %wide.trip.count
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}

define amdgpu_kernel void @loop_collatz_steps(ptr addrspace(1) %result_out, i32 %x) {
entry:
  %cmp7 = icmp ugt i32 %x, 1
  br i1 %cmp7, label %while.body, label %while.end

while.body:
  %n.09 = phi i32 [ %inc, %while.body ], [ 0, %entry ]
  %x.addr.08 = phi i32 [ %cond, %while.body ], [ %x, %entry ]
  %and = and i32 %x.addr.08, 1
  %tobool.not = icmp eq i32 %and, 0
  %mul = mul i32 %x.addr.08, 3
  %add = add i32 %mul, 1
  %shr = lshr exact i32 %x.addr.08, 1
  %cond = select i1 %tobool.not, i32 %shr, i32 %add
  %inc = add nuw nsw i32 %n.09, 1
  %cmp = icmp ugt i32 %cond, 1
  %cmp1 = icmp samesign ult i32 %n.09, 999
  %0 = select i1 %cmp, i1 %cmp1, i1 false
  br i1 %0, label %while.body, label %while.end

while.end:
  %n.0.lcssa = phi i32 [ 0, %entry ], [ %inc, %while.body ]
  store i32 %n.0.lcssa, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @branch_utf8_length(ptr addrspace(1) %result_out, i32 %c, ptr addrspace(1) %o) {
entry:
  %cmp = icmp ult i32 %c, 128
  br i1 %cmp, label %if.then, label %if.end

if.then:
  %conv = trunc nuw nsw i32 %c to i8
  store i8 %conv, ptr addrspace(1) %o, align 1
  br label %return

if.end:
  %cmp1 = icmp ult i32 %c, 2048
  br i1 %cmp1, label %if.then3, label %if.end8

if.then3:
  %shr = lshr i32 %c, 6
  %0 = trunc nuw nsw i32 %shr to i8
  %conv4 = or disjoint i8 %0, -64
  store i8 %conv4, ptr addrspace(1) %o, align 1
  %1 = trunc i32 %c to i8
  %2 = and i8 %1, 63
  %conv6 = or disjoint i8 %2, -128
  %arrayidx7 = getelementptr inbounds nuw i8, ptr addrspace(1) %o, i64 1
  store i8 %conv6, ptr addrspace(1) %arrayidx7, align 1
  br label %return

if.end8:
  %cmp9 = icmp ult i32 %c, 65536
  %cond = select i1 %cmp9, i32 3, i32 4
  br label %return

return:
  %retval.0 = phi i32 [ 1, %if.then ], [ 2, %if.then3 ], [ %cond, %if.end8 ]
  store i32 %retval.0, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @rgb565_pack(ptr addrspace(1) %result_out, i32 %p) {
entry:
  %shr = lshr i32 %p, 8
  %and = and i32 %shr, 63488
  %shr1 = lshr i32 %p, 5
  %and2 = and i32 %shr1, 2016
  %or = or disjoint i32 %and, %and2
  %shr3 = lshr i32 %p, 3
  %and4 = and i32 %shr3, 31
  %or5 = or disjoint i32 %or, %and4
  store i32 %or5, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @rgb10a2_pack(ptr addrspace(1) %result_out, i32 %r, i32 %g, i32 %b, i32 %a) {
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
  store i32 %or6, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @rgba_swap_red_blue(ptr addrspace(1) %result_out, i32 %p) {
entry:
  %and = and i32 %p, -16711936
  %shr = lshr i32 %p, 16
  %and1 = and i32 %shr, 255
  %or = or disjoint i32 %and1, %and
  %and2 = shl i32 %p, 16
  %shl = and i32 %and2, 16711680
  %or3 = or disjoint i32 %or, %shl
  store i32 %or3, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @rgba_average(ptr addrspace(1) %result_out, i32 %a, i32 %b) {
entry:
  %and = and i32 %b, %a
  %xor = xor i32 %b, %a
  %and1 = lshr i32 %xor, 1
  %shr = and i32 %and1, 2139062143
  %add = add i32 %shr, %and
  store i32 %add, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @bitfield_insert_var(ptr addrspace(1) %result_out, i32 %x, i32 %v, i32 %off, i32 %w) {
entry:
  %notmask = shl nsw i32 -1, %w
  %sub = xor i32 %notmask, -1
  %shl1 = shl i32 %sub, %off
  %not = xor i32 %shl1, -1
  %and = and i32 %x, %not
  %shl26 = and i32 %v, %sub
  %and3 = shl i32 %shl26, %off
  %or = or i32 %and, %and3
  store i32 %or, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @morton3_compact(ptr addrspace(1) %result_out, i32 %x) {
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
  store i32 %and10, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @clamp_to_byte(ptr addrspace(1) %result_out, i32 %x) {
entry:
  %elt.max = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %0 = call i32 @llvm.umin.i32(i32 %elt.max, i32 255)
  store i32 %0, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @sadd_sat_i8(ptr addrspace(1) %result_out, i8 %a, i8 %b) {
entry:
  %0 = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  store i8 %0, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @q16_mul(ptr addrspace(1) %result_out, i32 %a, i32 %b) {
entry:
  %conv = sext i32 %a to i64
  %conv1 = sext i32 %b to i64
  %mul = mul nsw i64 %conv1, %conv
  %shr = lshr i64 %mul, 16
  %conv2 = trunc i64 %shr to i32
  store i32 %conv2, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @checked_add_or_zero(ptr addrspace(1) %result_out, i32 %a, i32 %b) {
entry:
  %0 = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %1 = extractvalue { i32, i1 } %0, 1
  %2 = extractvalue { i32, i1 } %0, 0
  %cond = select i1 %1, i32 0, i32 %2
  store i32 %cond, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @flag_select(ptr addrspace(1) %result_out, i32 %f, i32 %a, i32 %b) {
entry:
  %and = and i32 %f, 64
  %tobool.not = icmp eq i32 %and, 0
  %cond = select i1 %tobool.not, i32 %b, i32 %a
  store i32 %cond, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @compare_three_way(ptr addrspace(1) %result_out, i32 %a, i32 %b) {
entry:
  %sub = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)
  store i32 %sub, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @mul_add_64(ptr addrspace(1) %result_out, i64 %a, i64 %b, i64 %c) {
  %m = mul i64 %a, %b
  %r = add i64 %m, %c
  store i64 %r, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @add128_high(ptr addrspace(1) %result_out, i64 %al, i64 %ah, i64 %bl, i64 %bh) {
  %al1 = zext i64 %al to i128
  %ah1 = zext i64 %ah to i128
  %bl1 = zext i64 %bl to i128
  %bh1 = zext i64 %bh to i128
  %ah2 = shl nuw i128 %ah1, 64
  %bh2 = shl nuw i128 %bh1, 64
  %a = or disjoint i128 %ah2, %al1
  %b = or disjoint i128 %bh2, %bl1
  %s = add i128 %a, %b
  %h = lshr i128 %s, 64
  %r = trunc nuw i128 %h to i64
  store i64 %r, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @rounding_average_i12(ptr addrspace(1) %result_out, i12 %a, i12 %b) {
  %x = zext i12 %a to i13
  %y = zext i12 %b to i13
  %s = add nuw i13 %x, %y
  %t = add nuw i13 %s, 1
  %h = lshr i13 %t, 1
  %r = trunc nuw i13 %h to i12
  store i12 %r, ptr addrspace(1) %result_out
  ret void
}

define amdgpu_kernel void @v4i8_sum_abs_diff(ptr addrspace(1) %result_out, i32 %a, i32 %b, i32 %acc) {
  %x = bitcast i32 %a to <4 x i8>
  %y = bitcast i32 %b to <4 x i8>
  %xw = zext <4 x i8> %x to <4 x i32>
  %yw = zext <4 x i8> %y to <4 x i32>
  %d = sub nsw <4 x i32> %xw, %yw
  %m = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %d, i1 true)
  %s = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %m)
  %r = add i32 %s, %acc
  store i32 %r, ptr addrspace(1) %result_out
  ret void
}

