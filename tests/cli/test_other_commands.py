from pathlib import Path

import pytest
from support.command import MINIATURE, depcheck
from support.sample_reports import assert_fits_schema

from depcheck.settings.catalogue import catalogue


def test_explain_lists_every_rule():
    assert [row.split()[0] for row in depcheck("explain").out.splitlines()[:-2]] == list(catalogue())
    assert [rule["name"] for rule in depcheck("explain", "--format", "json").json["rules"]] == list(catalogue())


@pytest.mark.parametrize("spelling", ["missing-name", "Missing_Name", "error[missing-name]"])
def test_explain_takes_a_rule_as_it_is_pasted(spelling):
    assert catalogue()["missing-name"].advice in depcheck("explain", spelling).out


def test_explain_suggests_the_nearest_rule():
    outcome = depcheck("explain", "mising-name")
    assert (outcome.code, outcome.err) == (2, "depcheck: unknown rule 'mising-name'; did you mean 'missing-name'?\n")


def test_cache_shows_its_size_and_clears_only_its_own(project):
    def size():
        return depcheck("cache", "--cache-dir", project, "--format", "json").json["bytes"]

    (project / "index").mkdir()
    (project / "index" / "mine.txt").write_text("mine")
    depcheck("scan", MINIATURE, "--cache-dir", project)
    assert size() > 4
    assert depcheck("cache", "clear", "--cache-dir", project).code == 0
    assert size() == 4


def test_fix_leaves_an_ignored_fault_alone(broken):
    Path("depcheck.toml").write_text('[[ignore]]\nsymbol = "gone"\nreason = "unused"')
    outcome = depcheck("fix", broken, "--offline", "--format", "json")
    assert_fits_schema(outcome.json, "fix")
    assert (outcome.code, outcome.json["changes"], outcome.json["remaining"]) == (0, [], [])


def test_fix_plans_an_edit_whose_constraints_pass_the_scan():
    Path("requirements.txt").write_text("flask==2.2.2\nwerkzeug>=2.2\n")
    outcome = depcheck("fix", "-r", "requirements.txt", "--format", "constraints", "--output", "cure.txt")
    assert outcome.code == 0, outcome.err
    assert "url_quote" in outcome.out
    Path("cured.txt").write_text("-c cure.txt\nflask\nwerkzeug\n")
    assert depcheck("scan", "-r", "cured.txt").code == 0


def test_cache_clear_removes_downloads(tmp_path):
    Path("requirements.txt").write_text("six==1.16.0")
    depcheck("scan", "-r", "requirements.txt", "--cache-dir", tmp_path / "cache")
    assert depcheck("cache", "--cache-dir", tmp_path / "cache", "--format", "json").json["download_bytes"] > 0
    assert depcheck("cache", "clear", "--cache-dir", tmp_path / "cache", "--format", "json").json["bytes"] == 0
