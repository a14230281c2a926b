"""Input that would take far more than linear time is answered at once."""

from support import select


def test_a_struct_that_doubles_at_each_level_is_measured_once():
    types = "".join(f"%s{i + 1} = type {{ %s{i}, %s{i} }}\n" for i in range(22))
    body = "%q = getelementptr %s22, ptr %p, i64 1\nret ptr %q"
    text = f"%s0 = type {{ i32 }}\n{types}define ptr @f(ptr %p) {{\n{body}\n}}"
    assert str(4 << 22) in str(select(text, "z15")["f"])


def test_a_multiply_of_too_many_words_is_refused():
    body = "%a = load i4096, ptr %p\n%r = mul i4096 %a, %a\nstore i4096 %r, ptr %p\nret void"
    (refused,) = select(f"define void @f(ptr %p) {{\n{body}\n}}", "z15").refused
    assert (refused.reason, refused.line) == ("a multiply of i4096; the limit is 2,048 bits", 3)
