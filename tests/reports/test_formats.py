import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from support.sample_reports import ERROR, FULL, HISTORY, PLAN, TARGET, WARNING, assert_fits_schema, hostile

from depcheck.model import Report
from depcheck.reports import formats, history, plan, text
from depcheck.reports.lines import plain_text
from depcheck.reports.view import View

CLEAN = Report(target=TARGET, findings=())
EVERYTHING = View(notes=True, verbose=True)


def sarif_run(report, view=EVERYTHING):
    return json.loads(formats.render("sarif", report, view))["runs"][0]


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
@pytest.mark.parametrize("rule", ["gpu-count", "broken-script"])
def test_fix_is_suggested_only_for_what_packages_may_cure(name, rule):
    def suggestions(*findings):
        return formats.render(name, replace(CLEAN, findings=findings), View(fix_command="CURE")).count("CURE")

    own = replace(ERROR, rule=rule, importer=None, provider=None, module=None, symbol=None)
    assert (suggestions(own), suggestions(own, ERROR), suggestions(ERROR, own)) == (0, 1, 1)


@pytest.mark.parametrize("report", [FULL, CLEAN, hostile(FULL)])
def test_json_fits_the_published_schema(report):
    assert_fits_schema(json.loads(formats.render("json", report, View())), "scan")


def test_plans_and_histories_fit_the_published_schema():
    assert_fits_schema(json.loads(plan.render("json", PLAN)), "fix")
    assert_fits_schema(json.loads(history.render(HISTORY)), "versions")


def test_json_keeps_text_exactly():
    message = "\u4e2d\U0001f600\x1b\x7f\n"
    document = json.loads(formats.render("json", replace(CLEAN, findings=(replace(ERROR, message=message),)), View()))
    assert document["findings"][0]["message"] == message


@pytest.mark.parametrize(
    "output",
    [
        *(pytest.param(formats.render(name, hostile(FULL), EVERYTHING), id=name) for name in formats.FORMAT_NAMES),
        *(
            pytest.param(plan.render(name, hostile(PLAN)), id=f"fix-{name}")
            for name in ("json", "constraints", "dockerfile")
        ),
        pytest.param(plain_text(plan.lines(hostile(PLAN), View(verbose=True))), id="fix-text"),
        pytest.param(plain_text(history.lines(hostile(HISTORY), True)), id="versions"),
    ],
)
def test_no_output_holds_a_control_character(output):
    assert "forged" in output
    assert output.replace("\n", "").isprintable()


def test_no_width_lets_scanned_text_become_a_ci_command():
    for width in (None, *range(20, 120, 7)):
        output = plain_text(text.lines(hostile(FULL), EVERYTHING), width)
        assert not re.search(r"^\s*::|##\[", output, re.MULTILINE)


def test_github_has_one_command_a_finding_and_none_forged():
    rows = formats.render("github", hostile(FULL), View()).splitlines()
    assert [row.split()[0] for row in rows] == ["::error", "::warning", "::notice", "::notice", "Failed:"]
    properties = rows[0].split("::")[1].removeprefix("error ")
    assert [pair.split("=")[0] for pair in properties.split(",")] == ["file", "line", "title"]
    assert "%250A" in rows[0]


def test_github_points_at_the_requirement_line_or_else_the_anchor():
    view = View(anchor="Dockerfile", project_files={"requirements.txt": "requirements.txt"})
    error, warning, *_ = formats.render("github", FULL, view).splitlines()
    assert error.startswith("::error file=Dockerfile,title=depcheck missing-name::app 1.0 needs")
    assert "%0Aat: app/tools.py:12%0A" in error
    assert warning.startswith("::warning file=requirements.txt,line=3,")


@pytest.mark.parametrize(("fail_on", "failures"), [("error", 1), ("warning", 2), ("never", 0)])
def test_junit_fails_what_the_exit_code_fails(fail_on, failures):
    suite = ElementTree.fromstring(formats.render("junit", hostile(FULL), View(fail_on=fail_on)))[0]
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == failures
    assert len(suite.findall("testcase")) == int(suite.get("tests")) == 5
    assert {element.tag for element in suite.iter()} <= {"testsuite", "testcase", "failure", "skipped"}


def test_junit_names_are_unique_and_a_clean_scan_has_a_case():
    twice = replace(CLEAN, findings=(ERROR, replace(ERROR, line=99)))
    assert len({case.get("name") for case in ElementTree.fromstring(formats.render("junit", twice, View()))[0]}) == 3
    assert len(ElementTree.fromstring(formats.render("junit", CLEAN, View()))[0]) == 1


def test_sarif_fingerprints_survive_moved_lines_and_new_versions():
    moved = replace(ERROR, line=99, message="other", provider=replace(ERROR.provider, version="3"))
    before, after = (sarif_run(replace(CLEAN, findings=(each,)))["results"][0] for each in (ERROR, moved))
    assert before["fingerprints"] == after["fingerprints"] == {"depcheck/v1": ERROR.id}
    assert before["partialFingerprints"] == after["partialFingerprints"]


def test_sarif_results_point_at_their_rules_and_chains():
    run = sarif_run(FULL)
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert [rules[each["ruleIndex"]]["id"] for each in results] == [each["ruleId"] for each in results]
    flow = results[0]["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [hop["location"]["physicalLocation"]["region"]["startLine"] for hop in flow] == [178, 12]
    assert sarif_run(CLEAN)["results"] == []


def test_sarif_text_makes_no_placeholder_or_link():
    result = sarif_run(hostile(FULL))["results"][0]
    assert "{{0}}\\[link\\](https://example.invalid)" in result["message"]["text"]
    assert re.fullmatch(r"[\w./%~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], re.ASCII)


def test_sarif_pins_a_dependency_s_fault_to_a_file_of_the_project():
    result = sarif_run(replace(CLEAN, findings=(WARNING,)), View(anchor="Dockerfile"))["results"][0]
    uris = [result[key][0]["physicalLocation"]["artifactLocation"]["uri"] for key in ("locations", "relatedLocations")]
    assert uris == ["Dockerfile", "plot/axes.py"]


def test_scanned_text_adds_no_element_or_attribute_to_the_page():
    def structure(report):
        found, parser = set(), HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.update(
            (tag, name) for name, _ in [*attributes, ("", "")]
        )
        parser.feed(formats.render("html", report, EVERYTHING))
        return found

    assert structure(hostile(FULL)) == structure(FULL)
    assert not {name for _, name in structure(FULL)} & {"src", "href"}


@pytest.mark.parametrize(
    ("path", "name"),
    [("a.json", "json"), ("A.SARIF", "sarif"), ("a.sarif.json", "sarif"), ("a.xml", "junit"), ("a", "text")],
)
def test_a_file_s_suffix_suggests_its_format(path, name):
    assert formats.format_for(path) == name
