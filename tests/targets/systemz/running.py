"""Runs IR twice: selected by us under qemu-s390x, and compiled by LLVM's JIT for the host.

Each public function is called from a driver that llc compiles, so conventions are tested too.
Values cross as 64-bit words, which keeps byte order out of the comparison.
"""

import ctypes
import os
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest
from llvmlite import binding as llvm
from support import select

from egraph_backend.emit import assembly

needs_qemu = pytest.mark.needs("llc-22", "clang-22", "ld.lld-22", "qemu-s390x")
THOROUGH = bool(os.environ.get("EGSEL_THOROUGH"))
"""Whether to run the long forms of these tests, which take some minutes."""
CLANG = ["clang-22", "--target=s390x-linux-gnu", "-march=z15", "-w"]

_HEADER = re.compile(r"^define (?!internal)(.*?) @(\w+)\((.*)\).*\{", re.M)
_TYPE = re.compile(r"<\d+ x \w+>|\b(?:i\d+|half|float|double)\b")
_FLOATS = {"half": (16, "e"), "float": (32, "f"), "double": (64, "d")}
_MAIN = r"""
#include <stdio.h>
long in[INPUTS], out[OUTPUTS];
void drive(long *, long *);
int main(void) {
  while (fread(in, sizeof in, 1, stdin)) drive(in, out), fwrite(out, sizeof out, 1, stdout);
}
"""


def needs_header(name):
    if not Path("/usr/include", name).exists():
        (pytest.fail if os.environ.get("EGSEL_REQUIRE_TOOLS") else pytest.skip)(
            f"{name} is not installed"
        )


def link(folder, *arguments):
    program = folder / "program"
    command = [*CLANG, "--ld-path=ld.lld-22", *arguments, "-lm", "-o", program]
    subprocess.run(command, check=True, cwd=folder)
    return program


def emulate(program, data=b"", timeout=60):
    command = ["qemu-s390x", "-L", "/usr/s390x-linux-gnu", program]
    return subprocess.run(
        command, input=data, stdout=subprocess.PIPE, check=True, timeout=timeout
    ).stdout


def draw(rng, bits, is_float=False):
    """A boundary, a small number or any number."""
    if is_float:
        special = [0.0, -0.0, 1.0, -1.5, 2.5, 0.5, float("inf"), -float("inf"), float("nan")]
        value = rng.choice([rng.choice(special), rng.uniform(-300, 300), rng.uniform(-6e4, 6e4)])
        return int.from_bytes(struct.pack(">" + dict(_FLOATS.values())[bits], value))
    power = 1 << rng.choice([0, bits - 1, rng.randrange(bits)])
    near = rng.choice([power, -power]) + rng.randint(-1, 1)
    return rng.choice([near, rng.randint(-3, 70), rng.getrandbits(bits)]) % (1 << bits)


class _Driver:
    def __init__(self, text):
        self.lines, self.declarations, self.functions = [], [], []
        self.scalars, self.inputs, self.outputs = [], 0, 0
        for result, name, parameters in _HEADER.findall(text):
            self.declarations.append(f"declare {result} @{name}({parameters})")
            first = self.inputs, self.outputs
            typed = [p.rsplit("%")[0] for p in parameters.split(", ") if p]
            arguments = ", ".join(f"{p} {self._read(_TYPE.search(p)[0])}" for p in typed)
            value, members = self._add(f"call {result} @{name}({arguments})"), _TYPE.findall(result)
            for i, t in enumerate(members):
                member = (
                    self._add(f"extractvalue {result} {value}, {i}") if "{" in result else value
                )
                self._write(t, member)
            self.functions.append(
                (name, slice(first[0], self.inputs), slice(first[1], self.outputs))
            )
        self.text = "\n".join(
            ["define void @drive(ptr %in, ptr %out) {", *self.lines, "ret void }"]
        )

    def _add(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def _read(self, t):
        if t[0] == "<":
            (count, element), value = t[1:-1].split(" x "), "poison"
            for i in range(int(count)):
                value = self._add(
                    f"insertelement {t} {value}, {element} {self._read(element)}, i32 {i}"
                )
            return value
        bits, value = _bits(t), "0"
        self.scalars.append((bits, t in _FLOATS))
        wide = f"i{bits + 64}"
        for shift in range(0, bits, 64):
            place = self._add(f"getelementptr i64, ptr %in, i32 {self.inputs}")
            word = self._add(f"zext i64 {self._add(f'load i64, ptr {place}')} to {wide}")
            value = self._add(f"or {wide} {value}, {self._add(f'shl {wide} {word}, {shift}')}")
            self.inputs += 1
        return self._add(f"bitcast i{bits} {self._add(f'trunc {wide} {value} to i{bits}')} to {t}")

    def _write(self, t, value):
        if t[0] == "<":
            count, element = t[1:-1].split(" x ")
            for i in range(int(count)):
                self._write(element, self._add(f"extractelement {t} {value}, i32 {i}"))
            return
        bits, wide = _bits(t), f"i{_bits(t) + 64}"
        whole = self._add(f"bitcast {t} {value} to i{bits}")
        if t in _FLOATS:
            is_nan = self._add(f"call i1 @llvm.is.fpclass({t} {value}, i32 3)")
            whole = self._add(f"select i1 {is_nan}, i{bits} -1, i{bits} {whole}")
        whole = self._add(f"zext i{bits} {whole} to {wide}")
        for shift in range(0, bits, 64):
            word = self._add(f"trunc {wide} {self._add(f'lshr {wide} {whole}, {shift}')} to i64")
            place = self._add(f"getelementptr i64, ptr %out, i32 {self.outputs}")
            self.lines.append(f"store volatile i64 {word}, ptr {place}")
            self.outputs += 1

    def words(self, rng):
        """One round of inputs. Some repeat an earlier one, so that equalities hold."""
        last, words = {}, []
        for kind in self.scalars:
            last[kind] = last[kind] if kind in last and rng.random() < 0.15 else draw(rng, *kind)
            words += [last[kind] >> shift & (1 << 64) - 1 for shift in range(0, kind[0], 64)]
        return words


def _bits(t):
    return _FLOATS[t][0] if t in _FLOATS else int(t[1:])


def _on_host(text, driver, rounds):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.load_library_permanently("libgcc_s.so.1")
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    with llvm.create_mcjit_compiler(llvm.parse_assembly(f"{text}\n{driver.text}"), machine) as jit:
        jit.finalize_object()
        drive = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(
            jit.get_function_address("drive")
        )
        for words in rounds:
            out = (ctypes.c_uint64 * driver.outputs)()
            drive((ctypes.c_uint64 * driver.inputs)(*words), out)
            yield tuple(out)


def _under_qemu(folder, arguments, data):
    return emulate(link(folder, "-static", *arguments), data)


def differences(
    text, cpu, folder, count=200, *, execute=_under_qemu, order=">", reference=None, **options
):
    """For each function that disagrees with the host: its inputs, our results and the host's.

    `execute` builds and runs a program, on a machine whose byte order is `order`.
    `reference` is the IR that the host runs, if that is not `text`.
    """
    selection, driver, rng = select(text, cpu, **options), _Driver(text), random.Random(0)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    (folder / "ours.s").write_text(assembly(selection, "-verify-machineinstrs"))
    (folder / "driver.ll").write_text("\n".join([*driver.declarations, driver.text]))
    (folder / "main.c").write_text(_MAIN)
    sizes = [f"-DINPUTS={driver.inputs}", f"-DOUTPUTS={driver.outputs}"]
    rounds = [driver.words(rng) for _ in range(count)]
    data = b"".join(struct.pack(f"{order}{len(words)}Q", *words) for words in rounds)
    output = execute(folder, [*sizes, "main.c", "driver.ll", "ours.s"], data)
    results = struct.iter_unpack(f"{order}{driver.outputs}Q", output)
    expected = _on_host(reference or text, driver, rounds)
    return {
        name: [list(map(hex, part)) for part in (words[inputs], ours[outputs], host[outputs])]
        for words, ours, host in zip(rounds, results, expected, strict=True)
        for name, inputs, outputs in driver.functions
        if ours[outputs] != host[outputs]
    }
