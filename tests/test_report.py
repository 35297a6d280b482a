import shutil

import pytest
from browser import open_page

from clustersel import figures, run_selection, validate


@pytest.mark.parametrize("analysis", ["retention", "calibrated", "peaks"])
def test_a_report_opens_offline_and_its_tables_sort_and_search(undisturbed, tmp_path, analysis):
    run = shutil.copytree(undisturbed(analysis), tmp_path / "run")
    validate(run)
    with open_page((run / "report.html").as_uri(), width=380) as page:
        assert page.locator("figure svg").count() >= 3
        assert page.evaluate("performance.getEntriesByType('resource').length") == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        table = page.locator("section").first
        column = "delta_svm" if analysis == "peaks" else "occurrences"
        index = table.locator("th").all_inner_texts().index(column)
        for descending in (False, True):
            table.get_by_role("button", name=column, exact=True).click()
            values = list(map(float, table.locator(f"td:nth-child({index + 1})").all_inner_texts()))
            assert values == sorted(values, reverse=descending)
        name = table.locator("td").first.inner_text()
        table.locator("input").fill(name.lower())
        assert table.locator("tbody tr:visible td:first-child").all_inner_texts() == [name]
        assert page.errors == []


def test_users_text_stays_text(simulated, write, tmp_path):
    names = ["<script>window.ran=1</script>", "=1+1", "$\\frac$</svg>"]
    run_selection(
        ancestors=write("<b>.fa", (f">{name}\nACGTACGTACGT\n" for name in names)),
        derived=write("new.fa", (f">{name}\nACTTACGTAAGT\n" for name in names)),
        weights=simulated / "weights.tsv",
        output=tmp_path / "run",
        method="paper",
    )
    with open_page((tmp_path / "run/report.html").as_uri()) as page:
        assert sorted(
            page.locator("section").first.locator("td:first-child").all_inner_texts()
        ) == sorted(names)
        assert (page.evaluate("window.ran"), page.errors) == (None, [])
    for table in ("sites.tsv", "substitutions.tsv"):
        assert "\n'=1+1\t" in (tmp_path / "run" / table).read_text()


def test_figures_and_sites_export(cli, undisturbed, tmp_path):
    run = shutil.copytree(undisturbed("peaks"), tmp_path / "run")
    for form, start in (("svg", b"<?xml"), ("pdf", b"%PDF")):
        assert cli("report", run, "--figures", form).status == 0
        assert all(
            (run / f"figures/{name}.{form}").read_bytes().startswith(start) for name in figures(run)
        )
    assert figures(run).keys() >= {"qq", "roc", "logo", "top_sites"}
    tested = (run / "sites.tsv").read_text().count("\ttested\t")
    assert [len(line.split("\t")) for line in (run / "sites.bed").read_text().splitlines()] == [
        6
    ] * tested
    assert not list(run.rglob("*.changed*"))
