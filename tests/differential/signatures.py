"""C programs whose functions have random signatures, and print what they are given."""

import random

_PRELUDE = r"""
#include <stdarg.h>
#include <stdio.h>
typedef int Ints __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(8)));
typedef double Doubles __attribute__((vector_size(32)));
typedef struct { short a, b; } Small;
typedef struct { float a; } Lone;
typedef struct { long a; char b; double c; } Large;
volatile long seed = -0x123456789abcdef;
"""
_INTEGERS = ("_Bool", "signed char", "unsigned char", "short", "unsigned short")
_TYPES = {
    # How a value is made of the long X, and how a value V is made a long double.
    **dict.fromkeys((*_INTEGERS, "int", "unsigned", "long", "__int128"), ("X", "V")),
    **dict.fromkeys(("float", "double", "long double"), ("X / 8.0", "V")),
    "_Complex double": ("X + 2.0i", "__real__ V + __imag__ V"),
    "Ints": ("{X, 1, 2, X >> 9}", "V[0] ^ V[3]"),
    "Shorts": ("{X, 1, 2, X >> 9}", "V[0] ^ V[3]"),
    "Doubles": ("{X, 1, 2, X >> 9}", "V[0] - V[3]"),
    "Small": ("{X, X >> 7}", "V.a - V.b"),
    "Lone": ("{X}", "V.a"),
    "Large": ("{X, X >> 3, X >> 5}", "V.a + V.b + V.c"),
}
_UNPROMOTED = [t for t in _TYPES if t not in (*_INTEGERS, "float")]


def _made(t, rng):
    value = _TYPES[t][0].replace("X", f"(seed >> {rng.randrange(40)})")
    return f"({t}){value}" if value.startswith("{") else f"({t})({value})"


def _shown(t, name):
    return f'printf("%La ", (long double)({_TYPES[t][1].replace("V", name)}));'


def program(seed, count=8):
    """Each function calls the one before it, so that a split of the module cuts calls both ways."""
    rng, lines, call = random.Random(seed), [_PRELUDE], ""
    for number in range(count):
        result, *named = rng.choices(list(_TYPES), k=rng.randint(2, 14))
        unnamed = rng.choices(_UNPROMOTED, k=rng.choice([0, 0, 7]))
        body = [_shown(t, f"a{i}") for i, t in enumerate(named)]
        parameters = [f"{t} a{i}" for i, t in enumerate(named)]
        arguments = [_made(t, rng) for t in named]
        if unnamed:
            parameters.append("long last, ...")
            arguments += ["0", *(_made(t, rng) for t in unnamed)]
            body.append("va_list list; va_start(list, last);")
            body += [f"{{ {t} v = va_arg(list, {t}); {_shown(t, 'v')} }}" for t in unnamed]
        lines.append(f"__attribute__((noinline)) {result} f{number}({', '.join(parameters)}) {{")
        lines += [*body, 'puts("");', call, f"return {_made(result, rng)};", "}"]
        call = f"{result} r = f{number}({', '.join(arguments)}); {_shown(result, 'r')}"
    return "\n".join([*lines, f"int main(void) {{ {call} }}", ""])
