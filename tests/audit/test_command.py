"""`mottle audit` through a CSV of points, and what a folder keeps of an audit."""

import csv
import json
import shutil
from pathlib import Path

import handmade
import numpy as np
import pytest
from typer.testing import CliRunner

import mottle
from mottle.cli import build
from mottle.report.audit_page import AuditPage
from mottle.report.page import render
from mottle.saving import save
from mottle.saving.audits import AuditFile
from mottle.saving.points import write_points

TRUTHS = {
    name: 1 + (handmade.grains(seed, (40, 56), 4, 1) == 1).astype(np.uint8)
    for seed, name in enumerate(["a1", "a2", "b"])
}


def run(words, status=0):
    outcome = CliRunner().invoke(build(), words.split(), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def fill(path, change=lambda rows: rows, encoding="utf-8", separator=","):
    rows = [row | {"label": TRUTHS[row["image"]][int(row["y"]), int(row["x"])]} for row in table(path)]
    lines = [rows[0], *(row.values() for row in change(rows))]
    Path(path).write_text("\r\n".join(separator.join(map(str, line)) for line in lines), encoding, newline="")


def segment(transform=lambda truth: 3 - truth):
    results = [handmade.result(transform(t), names=["Fülle", "pore"], image={"name": n}) for n, t in TRUTHS.items()]
    save(results, "out", overwrite=True)


@pytest.fixture(autouse=True)
def folder_with_exchanged_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    segment()


def test_imported_answers_lead_the_tables_the_report_and_the_comparison():
    for names in "a*", "b":
        run(f"audit out --images {names} --export points.csv --overwrite")
        fill("points.csv")
        assert "100 points are answered" in run(f"audit out --images {names} --import points.csv")
    wanted = np.mean([TRUTHS["a1"] == 1, TRUTHS["a2"] == 1])
    first = table("out/measurements.csv")[0]
    assert (first["image"], first["measurement"]) == ("a1 + a2", "audited_fraction")
    assert float(first["value"]) == pytest.approx(wanted)
    assert float(table("out/images.csv")[2]["audited_fraction_1"]) == pytest.approx(np.mean(TRUTHS["b"] == 1))
    audits = json.loads(Path("out/summary.json").read_text())["audits"]
    assert [(audit["images"], audit["points"]) for audit in audits] == [(["a1", "a2"], 100), (["b"], 100)]
    assert "The audit of a1, a2" in Path("out/report.html").read_text("utf-8")
    assert run("compare out --first a* --second b --out gap").count("(audited)") == 2
    assert float(table("gap/comparison.csv")[0]["value"]) == pytest.approx(wanted)
    assert "audited, %" in repr(mottle.load("out", "b"))


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_points_come_back_as_spreadsheets_save_them(encoding, separator):
    def edited(rows):
        words = {1: "FÜLLE", 2: "2,0"}
        rows = [row | {"label": words[row["label"]]} for row in rows]
        rows[3]["label"], rows[5]["label"], rows[-1]["label"] = "?", "", ""
        return rows[::-1]

    run("audit out --export points.csv --points 30")
    fill("points.csv", edited, encoding, separator)
    assert '28 points are answered, and 2 count as "cannot tell"' in run("audit out --import points.csv")
    run("audit out --export more.csv --points 3")
    assert [row["point"] for row in table("more.csv")] == ["6", "30", "31"]


@pytest.mark.parametrize(("column", "value"), [("label", "7"), ("x", "999"), ("point", "0")])
def test_a_bad_line_is_named_and_no_answer_is_taken(column, value):
    run("audit out --export points.csv --points 5")
    fill("points.csv", lambda rows: [*rows[:4], rows[4] | {column: value}])
    assert "Line 6" in run("audit out --import points.csv", 1)
    assert mottle.pool(mottle.load("out")).audit().answered == 0
    assert "may hold answers" in run("audit out --export points.csv", 1)
    assert "no audit" in run("audit out --images b --import points.csv", 1)


def test_answers_outlast_another_audit_another_session_and_another_map():
    result = mottle.load("out", "b")
    audit = result.audit(rng=0)
    audit.tell(TRUTHS["b"][tuple(audit.ask(20).T)])
    AuditFile(audit, Path("out")).save()
    sessions = [AuditFile(mottle.load("out", "b").audit(), Path("out")) for _ in range(2)]
    sessions[0].audit.undo()
    sessions[0].save()
    with pytest.raises(mottle.InputError, match="Another session"):
        sessions[1].save()
    fresh = mottle.load("out", "b").audit(rng=0)
    fresh.tell(np.ones(len(fresh.ask(3))))
    AuditFile(fresh, Path("out")).save()
    assert mottle.load("out", "b").audit().answered == 19
    segment(lambda truth: truth)
    assert mottle.load("out", "b").audits == []
    segment()
    mottle.load("out", "b").save("copy")
    assert mottle.load("copy").audit().answered == 19
    path = sessions[0].path
    path.write_text(path.read_text().replace('"stratum":', '"stratum":99', 1))
    with pytest.raises(mottle.InputError, match="has been changed"):
        mottle.load("out")


def test_a_volume_in_blocks_is_audited_from_its_folder():
    shutil.copytree(Path(__file__).parents[1] / "blocks" / "format_1", "core")
    result = mottle.load("core")
    truth = np.roll(np.asarray(result.labels), 1, 1)
    assert not result.whole
    run("audit core --export points.csv")
    rows = [row | {"label": truth[int(row["z"]), int(row["y"]), int(row["x"])]} for row in table("points.csv")]
    Path("points.csv").write_text("\n".join(",".join(map(str, line)) for line in [rows[0], *map(dict.values, rows)]))
    run("audit core --import points.csv")
    audit = mottle.load("core").audit()
    assert (
        audit.answered == 100
        and audit.fractions.low[0] < np.mean(truth[np.asarray(result.labels) > 0] == 1) < audit.fractions.high[0]
    )
    assert [plane["name"] for plane in AuditPage(audit).state()["planes"]] == ["XY", "XZ", "YZ"]


def test_x_is_the_first_axis_of_a_nifti_volume_in_points_particles_meshes_and_the_report(tmp_path):
    labels = np.ones((40, 12, 8), np.uint8)
    labels[28:36, 4:8, 2:4] = 2
    result = handmade.result(labels, image={"metadata": {"axes": "XYZ"}})
    audit = result.audit(rng=0)
    write_points(audit, 20, tmp_path / "points.csv")
    rows = list(csv.DictReader((tmp_path / "points.csv").read_text("utf-8-sig").splitlines()))
    assert [[int(row[axis]) for axis in "xyz"] for row in rows] == audit.ask(20).tolist()
    table = result.particle_table(2)
    assert [table[name][0] for name in ("x", "y", "z", "orientation_x")] == pytest.approx([32, 6, 3, 1])
    result.export_mesh(tmp_path / "box.stl", 2)
    corners = np.fromfile(tmp_path / "box.stl", [("", "<f4", 3), ("at", "<f4", (3, 3)), ("", "<u2")], offset=84)["at"]
    assert corners.mean((0, 1)) == pytest.approx([32, 6, 3], abs=0.1) and np.linalg.det(corners).sum() > 0
    assert '"letters": "yx", ' in render([result]) and '"through": "z"' in render([result])
