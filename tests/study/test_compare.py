import csv
import io
from functools import partial

import pytest
from support import ROOT

from egraph_backend import parse
from egraph_backend.errors import UsageError
from egraph_backend.extract import STRATEGIES, greedy
from egraph_backend.study import Study, compare, measures, trial
from egraph_backend.study.limits import LOST
from egraph_backend.study.sources import suite

IR = """
define i32 @"=<b>x</b>"(i32 %a, i32 %b) {
  %c = udiv i32 %a, 8
  %r = add i32 %c, 1
  ret i32 %r
}
define private i32 @load(ptr %p) {
  %r = load i32, ptr %p
  ret i32 %r
}
declare void @elsewhere()
define void @refused() {
  call void @elsewhere() ["kcfi"(i32 1)]
  ret void
}
"""
REFUSED = "the operand bundle"
DIES_ON_LOADS = """
import os, time
from egraph_backend.extract import greedy

def has_load(problem):
    sources = (getattr(c.action, "sources", "") for own in problem.choices for c in own)
    return any("MEMORY" in str(each).upper() for each in sources)

def dies(problem):
    return os._exit(1) if has_load(problem) else greedy(problem)

def hangs(problem):
    return time.sleep(60) if has_load(problem) else greedy(problem)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "f.ll").write_text(IR)
    return str(tmp_path / "f.ll")


def statuses(study):
    return [REFUSED if "bundle" in row["status"] else row["status"] for row in study.rows]


@pytest.mark.needs("llc-22", "llvm-mc-22", "llvm-mca-22")
def test_a_study_counts_failures_and_keeps_names_as_text(file):
    study = compare([file], "z15", ["macro", "ilp", "llc"], cycles=True, check=True, jobs=1)
    summary, rows = study.summary(), list(csv.DictReader(io.StringIO(study.to_csv())))
    assert list(summary.failed) == [1, 1, 0]
    assert (summary.ratio["llc"], summary.ties["ilp"], summary.losses["macro"]) == (1, 2, 1)
    assert rows[0]["function"] == "'=<b>x</b>"
    load = next(row for row in rows if (row["function"], row["strategy"]) == ("load", "ilp"))
    wanted = {
        "instructions": "2",
        "bytes": "6",
        "gap": "0",
        "check": "proved",
        "stage": "final assembly",
    }
    assert {key: load[key] for key in wanted} == wanted
    assert int(load["cycles"]) > 0
    page = study.to_html()
    assert "<b>x</b>" not in page and "=&lt;b&gt;x&lt;/b&gt;" in page
    assert "http" not in page


def test_measures_of_mir():
    lines = ["%0:r = COPY $a", "%1:r = A %0", "%2:r = B %0", "%3:r = C %1, %2, %0", "$a = COPY %3"]
    body = "bb.0:\n" + "".join(f"  {line}\n" for line in lines)
    assert measures.of_mir(body) == {"selected": 3, "critical_path": 2, "pressure": 3}


@pytest.mark.parametrize("fault", ["dies", "hangs"])
def test_a_lost_worker_costs_one_function(file, tmp_path, fault):
    (tmp_path / "mine.py").write_text(DIES_ON_LOADS)
    only = ["load"] if fault == "hangs" else []
    study = compare(
        [file], "z15", [f"{tmp_path}/mine.py:{fault}"], functions=only, limit=2 if only else 120
    )
    assert statuses(study) == ([LOST] if only else ["ok", LOST, REFUSED])


def test_an_interrupted_study_resumes(file, tmp_path):
    calls = []

    def second(problem):
        calls.append(problem)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return greedy(problem)

    def first(problem):
        assert not calls, "this was in the journal"
        return greedy(problem)

    def run():
        strategies = {"first": first, "second": second}
        return compare([file], "z15", strategies, functions=["load"], journal=tmp_path / "journal")

    assert statuses(run()) == ["ok", "not run"]
    assert statuses(run()) == ["ok", "ok"]


def test_switching_off_rules_changes_the_hash_and_the_code(file):
    whole, less = (
        compare([file], "z15", ["greedy"], without=without, functions=["=<b>x</b>"], jobs=1)
        for without in ([], ["rules.legalize.division"])
    )
    assert whole.about["rules_hash"] != less.about["rules_hash"]
    assert whole.rows[0]["code"] != less.rows[0]["code"]
    with pytest.raises(UsageError, match="no rule or group"):
        compare([file], "z15", without=["nonsense"])


def test_a_dask_cluster_gives_the_same_rows(file):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        study = compare([file], "z15", ["greedy"], scheduler=cluster.scheduler_address)
    local = compare([file], "z15", ["greedy"], jobs=1)
    assert [row.get("code") for row in study.rows] == [row.get("code") for row in local.rows]
    assert statuses(study) == ["ok", "ok", REFUSED]


LOOP = """
define void @fill(ptr %p, i64 %n, i64 %x) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %y = mul i64 %x, %x
  store volatile i64 %y, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done, !prof !0
done:
  call void @other()
  ret void
}
declare void @other()
!0 = !{!"branch_weights", i32 99, i32 1}
"""


@pytest.mark.needs("llc-22", "llvm-mc-22", "llvm-mca-22")
def test_a_matrix_has_a_cell_for_each_setting_and_weighs_loops():
    module, scopes = parse(LOOP, "z15"), ["function", "block"]
    study = compare(
        [module],
        "z15",
        ["greedy", "llc"],
        cost=["speed", "size"],
        scope=scopes,
        cycles=True,
        jobs=1,
    )
    frame = study.frame.set_index("cell")
    assert list(frame.index) == [
        "greedy, speed, function",
        "llc",
        "greedy, speed, block",
        "greedy, size, function",
        "greedy, size, block",
    ]
    assert list(frame.cost_model) == ["speed", "", "speed", "size", "size"]
    assert frame.cost["greedy, speed, function"] < frame.cost["greedy, speed, block"]
    assert frame.weighted.between(200, 600).all() and (frame.cycles >= 100).all()
    assert list(study.effects().effect) == ["block boundaries"] * 2


def test_cells_share_their_egraph_unless_the_budget_differs(monkeypatch):
    runs, saturate = [], trial.saturate
    monkeypatch.setattr(trial, "saturate", lambda *given: runs.append(1) or saturate(*given))
    strategies = {"mine": greedy, "tree": "tree"}
    study = compare([parse(LOOP, "z15")], "z15", strategies, budget=["rounds=1", "nodes=9"])
    assert set(study.frame.budget) == {"rounds=1,nodes=300", "nodes=9"}
    assert statuses(study) == ["ok"] * 4 and len(runs) == 2
    assert study.frame.groupby("budget").seconds_rewrite.nunique().eq(1).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": "knots=3"}, "no 'knots'"),
        ({"budget": "nodes=-1"}, "a number from 0"),
        ({"rule_sets": ["most"]}, "with=FILE.py"),
        ({"scope": "loop"}, "unknown scope"),
        ({"strategies": ["ilp:depth=3"]}, "no setting 'depth'"),
    ],
)
def test_a_bad_axis_is_refused(file, options, cause):
    with pytest.raises(UsageError, match=cause):
        compare([file], "z15", **options)


def test_weights_without_llc_follow_the_probabilities():
    loop = "bb.1:\n successors: %bb.1(0x3), %bb.2(0x1)\n B\n C\n"
    body = f"bb.0:\n successors: %bb.1\n A\n{loop}bb.2:\n D\n"
    assert measures.weighted_mir(body) == 1 + 2 * 4 + 1


def test_statistics_pair_the_functions():
    figures = {"greedy": [10, 100, 7], "ilp": [5, 100, None]}
    rows = [
        {"file": "a", "function": f"f{i}", "strategy": name, "status": "ok" if n else "lost"}
        | {"instructions": n, "cost": n, "seconds": len(name) == 3}
        for name, own in figures.items()
        for i, n in enumerate(own)
    ]
    study = Study(rows, {"cpu": "z15", "stage": "final assembly"}, list(figures))
    (effect,) = study.effects().itertuples()
    assert (effect.total_ratio, effect.ratio) == pytest.approx((110 / 105, 2**0.5))
    assert (effect.low, effect.high, effect.ties, effect.losses) == (1, 2, 1, 1)
    assert study.front() == ["greedy", "ilp"]
    assert list(study.prediction("instructions").iloc[0]) == pytest.approx([1, 1, 1])


def test_a_journal_of_the_first_release_opens_and_grows(file, tmp_path):
    old, journal = ROOT / "tests/released/d889b7a/journal.jsonl", tmp_path / "journal"
    journal.write_bytes(old.read_bytes())
    study = Study.from_journal(journal)
    assert (study.strategies, statuses(study)) == (["munch", "greedy"], ["ok"] * 2)
    assert "scale_green" in study.to_html()
    compare([file], "z15", {"mine": greedy}, functions=["load"], journal=journal)
    assert journal.read_bytes().startswith(old.read_bytes())
    assert len(Study.from_journal(journal).rows) == 3


def test_a_time_out_is_tried_again(file, tmp_path):
    journal = tmp_path / "journal"
    run = partial(compare, [file], "z15", {"mine": greedy}, functions=["load"], journal=journal)
    run()
    journal.write_text(journal.read_text().replace('"ok"', f'"{LOST}"'))
    assert statuses(run()) == ["ok"]


RUNS = ("llc-22", "clang-22", "ld.lld-22", "llvm-nm-22")
PROGRAM = """
int printf(const char *, ...);
__attribute__((noinline)) long twice(long x) { return x + x; }
int main(void) {
  volatile long x = 1;
  for (int i = 0; i < 50; i++) x = twice(x) ^ i;
  printf("%ld", x);
}
"""
WRONG_RULE = """
from egraph_backend.rewrite import I64, Rewrite, rule

@rule
def halves(a: I64):
    return Rewrite(a << 1, a)
"""


@pytest.mark.needs(*RUNS, "qemu-s390x")
def test_a_run_counts_each_function_and_notices_wrong_code(tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM)
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    sets = ["default", f"with={tmp_path}/wrong.py"]
    study = compare(
        [tmp_path / "p.c"],
        "z15",
        ["greedy"],
        rule_sets=sets,
        trust_rules=True,
        functions=["twice"],
        run=True,
        jobs=1,
    )
    right, wrong = study.rows
    assert (right["run"], right["executed"]) == ("right", 50 * right["instructions"])
    assert right["program_executed"] > right["executed"]
    assert wrong["run"] == "wrong: other output" and "executed" not in wrong
    assert len(study.failures) == 1


@pytest.mark.slow
@pytest.mark.needs(*RUNS, "qemu-s390x")
def test_every_strategy_runs_right_on_programs_of_the_suite():
    files = [path for path in suite() if path.stem in ("interpreter", "paths")]
    study = compare(files, "z15", list(STRATEGIES), run=True)
    assert set(study.frame.run) == {"right"} and not study.failures


@pytest.mark.needs("llc-22", "llvm-mc-22", "llvm-mca-22")
def test_cycles_follow_loops_on_a_gpu():
    (row,) = compare([parse(LOOP, "gfx900")], "gfx900", ["llc"], cycles=True, jobs=1).rows
    assert row["cycles"] >= 100 and "note" not in row
