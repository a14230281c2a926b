// clang-22 -x cl -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -S -emit-llvm saxpy.cl

// y = a * x + y, and the sum of each work-group's results.
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void saxpy(float a, global const float *x, global float *y, global float *sums, uint n) {
    local float partial[64];
    uint item = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x();
    uint i = 64 * group + item;
    partial[item] = i < n ? y[i] = a * x[i] + y[i] : 0;
    for (uint step = 32; step; step /= 2) {
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
        __builtin_amdgcn_s_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
        if (item < step)
            partial[item] += partial[item + step];
    }
    if (item == 0)
        sums[group] = partial[0];
}
