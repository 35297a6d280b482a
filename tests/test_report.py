import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from browser import open_page

from clustersel import (
    InputError,
    draw_motif,
    draw_site,
    figures,
    run_retention,
    run_selection,
    validate,
)
from clustersel.selection.calibrated import top_nulls
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.sets.verdicts import describe_sets
from clustersel.selection.site_details import read_details
from clustersel.store.arrays import Store, variables
from clustersel.store.layouts.selection import Selection, Sets

HOSTILE = [
    "<script>window.ran=1</script>",
    "=1+1",
    "$\\frac$</svg>",
    "</script><!--<script>",
    "__proto__",
]


def click_through(page):
    """Show each view in turn. Returns their titles, once each is seen to have a drawing."""
    titles = []
    while True:
        title, drawn = page.evaluate(
            """[document.querySelector("#view h3").textContent,
            [...document.querySelectorAll("#view svg")].map(own => own.childElementCount)]"""
        )
        assert min(drawn) > 3
        titles.append(title)
        if page.locator("#next").is_disabled():
            return titles
        page.locator("#next").dispatch_event("click")


def embedded(run):
    page = (run / "report.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def texts(figure):
    return " ".join(text.get_text() for own in (figure, *figure.axes) for text in own.texts)


@pytest.mark.parametrize("analysis", ["retention", "calibrated", "peaks"])
def test_a_report_opens_offline_and_its_tables_sort_and_search(undisturbed, tmp_path, analysis):
    run = shutil.copytree(undisturbed(analysis), tmp_path / "run")
    validate(run)
    with open_page((run / "report.html").as_uri(), width=380) as page:
        assert page.locator("figure svg").count() >= 3
        assert page.evaluate("performance.getEntriesByType('resource').length") == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        titles = click_through(page)
        assert len(set(titles)) == page.locator("#choice option").count() > 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        page.set_viewport_size({"width": 1300, "height": 900})
        page.select_option("#choice", index=2)
        page.get_by_label("Previous").click()
        assert page.locator("#view h3").inner_text() == titles[1]
        table = page.locator("section").first
        (link := table.locator("td button").nth(2)).click()
        assert page.locator("#view h3").inner_text() == link.inner_text()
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
    names = HOSTILE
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
        assert sorted(click_through(page)) == sorted(names)
        assert (page.evaluate("window.ran"), page.errors) == (None, [])
    figure = draw_site(tmp_path / "run", names[2])
    figure.savefig(tmp_path / "site.svg")
    assert names[2] in texts(figure)
    for table in ("sites.tsv", "substitutions.tsv"):
        assert "\n'=1+1\t" in (tmp_path / "run" / table).read_text()


def test_figures_and_sites_export(cli, undisturbed, tmp_path):
    run = shutil.copytree(undisturbed("peaks"), tmp_path / "run")
    for form, start in (("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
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


def test_given_motifs_are_explored_under_their_own_names(simulated, write, tmp_path):
    letters = ["TGACGTCA", "TGACGTYA", "ACGTNNAC", "GGATCC", "CCWWGG"]
    motifs = write("motifs.txt", (f"{x}\t{own}\n" for x, own in zip(HOSTILE, letters, strict=True)))
    run, tree = tmp_path / "run", simulated / "tree.nwk"
    found = run_retention(simulated / "promoters.maf", tree=tree, motifs=motifs, output=run)
    with open_page((run / "report.html").as_uri()) as page:
        assert "of the 5 given motifs are retained" in page.locator(".answer").inner_text()
        assert "Retention along the tree" in page.locator("#view").inner_text()
        assert sorted(click_through(page)) == sorted(HOSTILE)
        assert (page.evaluate("window.ran"), page.errors) == (None, [])
    assert f"s = {found['s'].sel(motif=HOSTILE[0]):.2f}" in texts(draw_motif(found, HOSTILE[0]))
    motifs.unlink()
    assert "logos" in figures(run)


def test_a_motif_is_named_and_drawn(cli, undisturbed, write, tmp_path):
    run = shutil.copytree(undisturbed("calibrated"), tmp_path / "run")
    validate(run, motif_db=write("known.txt", "CREB\tTGACGTCA\n"))
    view = embedded(run)["views"][0]
    assert "(CREB)" in view["title"]
    assert view["title"] in texts(draw_motif(run, "creb"))
    assert "Its best copies" in view["tables"]
    assert "is not shown to be lost more slowly" in texts(draw_motif(run, "acacacgg"))
    assert cli("motif", run, "CREB", "-o", tmp_path / "motif.pdf").status == 0
    assert (tmp_path / "motif.pdf").read_bytes().startswith(b"%PDF")
    assert 'has no motif "SOX2"' in cli("motif", run, "SOX2", "-o", tmp_path / "x.pdf").err
    with pytest.raises(InputError, match="is a retention run"):
        draw_site(run, "x")


def test_any_site_is_drawn_and_no_file_is_lost(cli, undisturbed, write, tmp_path):
    run = undisturbed("peaks")
    sites = pd.read_table(run / "sites.tsv").sort_values("p")
    worst = sites.dropna(subset="p")["site"].iloc[-1]
    assert worst not in [view["name"] for view in embedded(run)["views"]]
    assert "against its null" in texts(draw_site(xr.open_zarr(run / "results.zarr"), worst))
    assert "It was not tested" in texts(draw_site(run, sites["site"].iloc[-1]))
    for _ in range(2):
        assert cli("site", run, worst, "-o", tmp_path / "site.png").status == 0
    mine = write("mine.svg", "mine")
    assert "exists" in cli("site", run, worst, "-o", mine).err
    assert mine.read_text() == "mine"
    assert "must end in .png" in cli("site", run, worst, "-o", tmp_path / "site.jpg").err
    assert "has no site" in cli("site", run, "nowhere", "-o", tmp_path / "x.png").err


def test_a_sites_letters_and_null_agree_with_the_tables(undisturbed):
    test = FinishedTest(undisturbed("peaks"))
    numbers = test.sites["p"].dropna().sort_values().index[: 2 * top_nulls.TOP_SITES]
    for number, details in read_details(test, numbers).items():
        site = test.sites.loc[number]
        own = test.substitutions[test.substitutions["site"] == site["site"]]
        for column, bases in {"ancestral": details.ancestor, "derived": details.derived}.items():
            assert ["ACGT"[base] for base in bases[own["offset"]]] == own[column].tolist()
        assert np.array_equal(details.species[test.settings.focal], details.derived)
        (chances, edges), effect = details.null, site["effect"]
        step = edges[1] - edges[0]
        least, most = chances[edges[:-1] > effect + step], chances[edges[1:] > effect - step]
        assert least.sum() - 1e-5 <= site["p_upper"] <= most.sum() + 1e-5


@pytest.mark.parametrize(
    ("p", "q", "said", "unsaid"),
    [
        (0.4, 0.01, "On their own, 1 of them have q < 0.05", "sites show selection"),
        (0.4, 0.5, "at most 4.0% of the 3 sites that could be scored (the 2 tested", "their own"),
        (0.001, 0.5, "none is significant on its own", "no significant evidence"),
        (0.0249, 0.01, "(P = 0.0249; the threshold is 0.025)", "none is significant"),
    ],
)
def test_the_sets_verdict_is_squared_with_the_single_sites(tmp_path, p, q, said, unsaid):
    row = {v: ["all" if v.dtype is str else 0] for v in variables(Sets) if v != Sets.FACTOR}
    row |= {Sets.TAIL: ["upper"], Sets.P_UPPER: [p], Sets.SHARE_HIGH: [0.04]}
    row |= {Sets.SITES: [2], Sets.SCORED: [3], Selection.Q: [q, 0.9, np.nan]}
    (results := Store(tmp_path / "results.zarr")).put(row)
    text = " ".join(*describe_sets(results))
    assert said in text
    assert unsaid not in text


def test_the_pages_of_large_runs_are_small(simulated, write, tmp_path):
    rng, count = np.random.default_rng(0), 100_000
    old = rng.integers(4, size=(count, 30))
    new = np.where(rng.random(old.shape) < 0.1, (old + 1) % 4, old)
    files = {
        name: write(f"{name}.fa", (f">s{i}\n{row.decode()}\n" for i, row in enumerate(rows)))
        for name, bases in {"ancestors": old, "derived": new}.items()
        for rows in [np.frombuffer(b"ACGT", "S1")[bases].view("S30").ravel()]
    }
    run_selection(
        **files, weights=simulated / "weights.tsv", min_roc_area=0, output=tmp_path / "sites"
    )
    maf, tree = simulated / "promoters.maf", simulated / "tree.nwk"
    run_retention(maf, tree=tree, k=10, assemble=False, output=tmp_path / "motifs")
    for name in ("sites", "motifs"):
        assert len(embedded(tmp_path / name)["views"]) >= 20
        assert (tmp_path / name / "report.html").stat().st_size < 2e6
