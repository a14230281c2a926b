"""What becomes of each mark that IR can carry beside its instructions.

The lists follow LLVM 22's LangRef, and each `Dialect` adds its target's. A name that is missing
is refused, unless it is of a kind where anybody may make up names, which LLVM then ignores too. A
name may hold a `*`.
"""

from collections.abc import Iterable
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from ..errors import Unsupported
from ..ir.function import Function


class Kind(Enum):
    VALUE = "attribute of a parameter or result"
    FUNCTION = "function attribute"
    STRING = "string attribute"
    METADATA = "metadata"
    BUNDLE = "operand bundle"
    FLAG = "module flag"
    FEATURE = "entry of target-features"
    GLOBAL = "property of a global"


class Fate(Enum):
    READ = "egsel acts on it"
    KEPT = "it goes on to llc, which acts on it after selection"
    DROPPED = "the code is right without it"
    REFUSED = "the function is refused"


class Row(NamedTuple):
    kind: Kind
    fate: Fate
    reason: str
    names: str
    """The first row that fits a name counts, and those of a `Dialect` come before `TABLE`."""


VALUE, FUNCTION, STRING, METADATA, BUNDLE, FLAG, FEATURE, GLOBAL = Kind
READ, KEPT, DROPPED, REFUSED = Fate
OPEN_KINDS = (STRING, METADATA, FLAG)
"""Those in which LLVM ignores a name that it does not know."""

# fmt: off
TABLE = (
    Row(VALUE, READ, "it says how the value is passed, on the call or on the callee",
        "zeroext signext inreg byval byref sret align elementtype"),
    Row(VALUE, READ, "together they give known bits", "range noundef"),
    Row(VALUE, DROPPED, "it only promises something",
        "noext noalias captures nofree returned nonnull dereferenceable dereferenceable_or_null "
        "nofpclass readnone readonly writeonly writable initializes dead_on_unwind dead_on_return "
        "allocalign allocptr immarg"),
    Row(VALUE, REFUSED, "it needs a register or a place that no convention here has",
        "nest swiftself swiftasync swifterror inalloca preallocated alignstack"),

    Row(FUNCTION, READ, "it says what a call may be replaced by, or what it does to the frame",
        "builtin nobuiltin strictfp returns_twice noreturn nounwind convergent"),
    Row(FUNCTION, READ, "the call or the trap keeps an address of its own", "nomerge"),
    Row(FUNCTION, READ, "it asks for a stack protector", "ssp sspstrong sspreq"),
    Row(FUNCTION, KEPT, "it shapes the frame, the unwind table or the layout",
        "naked noredzone alignstack uwtable shadowcallstack cold hot minsize optsize optnone"),
    Row(FUNCTION, DROPPED, "it only promises something",
        "memory nocallback nofree nosync norecurse willreturn mustprogress speculatable allockind "
        "allocsize nodivergencesource nocreateundeforpoison vscale_range"),
    Row(FUNCTION, DROPPED, "it guides passes that have run before, or that egsel has no twin of",
        "alwaysinline inlinehint noinline noduplicate noprofile skipprofile optdebug "
        "optforfuzzing null_pointer_is_valid jumptable nonlazybind sanitize_* nosanitize_* "
        "disable_sanitizer_instrumentation coro_*"),
    Row(FUNCTION, DROPPED, "LLVM acts on it for other architectures only",
        "nocf_check fn_ret_thunk_extern speculative_load_hardening hybrid_patchable"),
    Row(FUNCTION, REFUSED, "it needs a pass that egsel does not run",
        "safestack presplitcoroutine preallocated"),

    Row(STRING, READ, "the features are checked, and `-t` names the CPU",
        "target-features target-cpu tune-cpu"),
    Row(STRING, READ, "it says which code may be chosen",
        "no-builtins no-builtin-* no-jump-tables disable-tail-calls denormal-fp-math "
        "denormal-fp-math-f32 stack-protector-buffer-size backchain packed-stack probe-stack"),
    Row(STRING, READ, "a call that would have to heed it is refused",
        "dontcall-error trap-func-name"),
    Row(STRING, KEPT, "it shapes the frame, the entry or the section",
        "frame-pointer stackrealign no-realign-stack stack-probe-size no-stack-arg-probe "
        "warn-stack-size zero-call-used-regs fentry-call mnop-mcount mrecord-mcount "
        "patchable-function* function-instrument xray-* implicit-section-name"),
    Row(STRING, DROPPED, "it only allows rougher arithmetic",
        "unsafe-fp-math approx-func-fp-math less-precise-fpmad no-infs-fp-math no-nans-fp-math "
        "no-signed-zeros-fp-math no-trapping-math reciprocal-estimates"),
    Row(STRING, DROPPED, "it asks for a warning, and egsel gives none", "dontcall-warn"),
    Row(STRING, REFUSED, "floats are computed and passed in hardware", "use-soft-float"),
    Row(STRING, REFUSED, "it needs a pass or a convention that egsel does not have",
        "instrument-function-entry-inlined instrument-function-exit-inlined split-stack interrupt"),

    Row(METADATA, READ, "it gives weights, error bounds, addresses or a hint for the cache",
        "prof fpmath nontemporal absolute_symbol"),
    Row(METADATA, READ, "the load needs no fresh cache, but keeps its place: a call may free it",
        "invariant.load"),
    Row(METADATA, KEPT, "it is on a global, which llc writes",
        "associated exclude section_prefix func_sanitize kcfi_type implicit.ref kernel_arg_* "
        "vec_type_hint work_group_size_hint"),
    Row(METADATA, DROPPED, "it is for debuggers and messages",
        "dbg DIAssignID heapallocsite srcloc annotation"),
    Row(METADATA, DROPPED, "it only promises or hints something",
        "tbaa tbaa.struct alias.scope noalias range nonnull noundef align dereferenceable "
        "dereferenceable_or_null nofree captures invariant.group unpredictable "
        "make.implicit mmra callees callback callee_type llvm.loop irr_loop llvm.access.group "
        "llvm.mem.parallel_loop_access"),
    Row(METADATA, DROPPED, "it guides passes that have run before",
        "type vcall_visibility nosanitize memprof callsite alloc_token coro.outside.frame "
        "llvm.preserve.access.index"),
    Row(METADATA, REFUSED, "it asks for a table of the addresses of instructions", "pcsections"),

    Row(BUNDLE, REFUSED, "it changes how the call is made; those of `llvm.assume` go with it", "*"),

    Row(FLAG, READ, "it says how symbols or the stack guard are reached",
        "PIC?Level Code?Model stack-protector-guard*"),
    Row(FLAG, KEPT, "it shapes sections, frames or notes",
        "PIE?Level uwtable frame-pointer CG?Profile ProfileSummary SemanticInterposition"),
    Row(FLAG, DROPPED, "it is for debuggers", "Dwarf?Version Debug?Info?Version DWARF64 CodeView"),
    Row(FLAG, DROPPED, "the linker reaches the same symbol either way",
        "RtLibUseGOT direct-access-external-data Large?Data?Threshold"),
    Row(FLAG, REFUSED, "it asks for checks on indirect branches",
        "cf-protection-branch kcfi cfguard"),


    Row(GLOBAL, READ, "it says how the address is found, and what is known of it",
        "define declare global constant alias ifunc private internal linkonce linkonce_odr weak "
        "weak_odr available_externally common appending extern_weak external dso_local "
        "dso_preemptable default hidden protected thread_local addrspace align code_model"),
    Row(GLOBAL, READ, "it is a convention, which the target takes or refuses",
        "cc *cc amdgpu_* spir_* personality"),
    Row(GLOBAL, KEPT, "it says where llc puts the definition",
        "section comdat partition unnamed_addr local_unnamed_addr"),
    Row(GLOBAL, DROPPED, "egsel never reads a variable's first value", "externally_initialized"),
    Row(GLOBAL, DROPPED, "ELF has no use for it", "dllimport dllexport"),
    Row(GLOBAL, DROPPED, "it guides passes that have run before",
        "no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit"),
    Row(GLOBAL, REFUSED, "it needs code or data that egsel does not write",
        "gc prefix prologue sanitize_memtag"),
)
# fmt: on


@cache
def row_of(kind: Kind, name: str, own: tuple[Row, ...] = ()) -> Row | None:
    rows = (row for row in (*own, *TABLE) if row.kind is kind)
    return next((r for r in rows if any(fnmatchcase(name, x) for x in r.names.split())), None)


def kept_features(function: Function, own: tuple[Row, ...]) -> list[str]:
    """Those of its `target-features` that go on to llc, in their order."""
    stated = function.attributes.get("target-features", "").split(",")
    return [name for name in stated if (row := row_of(FEATURE, name, own)) and row.fate is KEPT]


def vet(kind: Kind, names: Iterable[str], own: tuple[Row, ...]) -> None:
    """Raise `Unsupported` for the first of these names that is not to be passed over."""
    for name in names:
        row = row_of(kind, name, own)
        if row.fate is REFUSED if row else kind not in OPEN_KINDS:
            reason = row.reason if row else "egsel does not know what it changes"
            raise Unsupported(f"the {kind.value} `{name}`: {reason}")
