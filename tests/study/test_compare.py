import csv
import io

import pytest

from egraph_backend.errors import UsageError
from egraph_backend.extract import greedy
from egraph_backend.study import compare, measures

IR = """
define i32 @"=<b>x</b>"(i32 %a, i32 %b) {
  %c = udiv i32 %a, 8
  %r = add i32 %c, 1
  ret i32 %r
}
define i32 @load(ptr %p) {
  %r = load i32, ptr %p
  ret i32 %r
}
define void @refused() {
  call void asm "nopr", "x"(i1 0)
  ret void
}
"""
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
    return [row["status"] for row in study.rows]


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
    lost = "its worker died or passed the time limit"
    assert statuses(study) == ([lost] if only else ["ok", lost, "inline assembly"])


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
    assert statuses(study) == ["ok", "ok", "inline assembly"]
