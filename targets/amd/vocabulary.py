"""What becomes of the marks in IR that are particular to AMD's GPUs."""

from egraph_backend.frontend.vocabulary import (
    DROPPED,
    FEATURE,
    FLAG,
    FUNCTION,
    KEPT,
    METADATA,
    READ,
    STRING,
    Row,
)

# fmt: off
VOCABULARY = (
    Row(FUNCTION, DROPPED, "no register here is for floats alone", "noimplicitfloat"),
    Row(STRING, READ, "it describes a GPU function's inputs, modes or resources; llc gets it too",
        "amdgpu-* uniform-work-group-size InitialPSInputAddr device-init device-fini"),
    Row(METADATA, READ, "it gives the size of a group, or what an access may assume",
        "reqd_work_group_size noalias.addrspace amdgpu.* llvm.amdgcn.lds.kernel.id"),
    Row(FLAG, READ, "it says where hidden arguments are", "amdhsa_code_object_version"),
    Row(FLAG, KEPT, "it shapes the kernel's notes", "amdgpu_printf_kind"),
    Row(FEATURE, READ, "a size of wave other than the CPU's is refused",
        "[+-]wavefrontsize32 [+-]wavefrontsize64"),
    Row(FEATURE, DROPPED, "it allows instructions, and the CPU of `-t` decides which there are",
        "+*-insts +*-inst +dpp +dpp8 +gws +s-memrealtime +fp64 +fmaf +fast-fmaf +ldexp "
        "+flat-address-space +trap-handler +unaligned-access-mode "
        "+atomic-* +flat-atomic-* +vmem-to-lds-load-insts"),
    Row(FEATURE, DROPPED, "it guides passes, or LLVM no longer knows it",
        "[+-]promote-alloca [+-]load-store-opt [+-]fp32-denormals [+-]fp64-fp16-denormals"),
)
# fmt: on
