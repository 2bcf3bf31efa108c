"""The pages of --report, as headless Chromium draws them."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rankstream

REPORT = "--report", "page.html"
FILES = "-o", "out.safetensors", *REPORT
OUR_TAGS = {
    *("html", "head", "meta", "title", "style", "body", "h1", "h2", "p", "figure"),
    *("figcaption", "div", "span", "svg", "g", "path", "text", "ul", "li", "pre", "footer", "b"),
    *("section", "table", "thead", "tbody", "tr", "th", "td"),
}


def look():
    """What page.html shows, after the checks that every page must pass."""
    viewer = Path(shutil.copy(Path(__file__).with_name("browser.html"), ".")).resolve()
    flags = "--no-sandbox", "--allow-file-access-from-files", "--user-data-dir=profile"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    command = ["chromium-headless-shell", *flags, offline, "--dump-dom", viewer.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', shown, re.S)[1]))
    assert set(page["tags"]) <= OUR_TAGS
    assert (page["links"], page["too_wide"]) == (0, False)
    assert not re.search(r"\b(nan|inf)\b|url\(|@import", Path("page.html").read_text())
    assert page["figures"]
    for figure in page["figures"].values():
        assert all(figure["labels"])
        assert all(len(ticks) >= 1 for ticks in figure["ticks"])
        assert figure["clipped"] == []
    return page


def extent(figure, series, axis):
    """The least and greatest value of a series, read off a linear axis as a person would."""
    line = np.polyfit(*np.array(figure["ticks"][axis]).T, 1)
    return np.polyval(line, figure["series"][series][2 * axis : 2 * axis + 2])


def test_training_beside_dense(run, wide):
    flags = "--optimizer", "gd", "--epochs", 300, "--rank", 12, "--compare"
    report = run.json("train", wide, *flags, *FILES)
    page = look()
    for each in report, report["dense"]:
        assert f"{each['training']['accuracy']:.2%}" in page["verdict"]
    loss, error, rank = page["figures"].values()
    assert set(loss["series"]) == {"streamed", "dense"}
    assert extent(loss, "dense", 0) == pytest.approx([1, 300], abs=0.5)
    assert extent(rank, "rank", 1) == pytest.approx([12, 12], abs=0.5)
    assert extent(error, "tolerance", 1) == pytest.approx([0.1, 0.1], abs=1e-3)
    assert extent(error, "at a check", 1)[1] == pytest.approx(report["worst_error"], abs=1e-3)


def in_order(text, *titles):
    places = [text.index(f"\n{title}") for title in titles]
    return places == sorted(places)


def test_a_classifiers_page_starts_with_the_verdict_and_ends_with_the_candidates(run, orders):
    orders["total"] = np.where(orders["total"] + orders.pop("noise") > 4, "<i>bad", "good")
    orders.rename(columns={"size": "<script>"}).to_csv("t.csv", index=False)
    report = run.json("fit", "t.csv", "--effort", "quick", *FILES)
    page = look()
    for side in "validation", "baseline", "linear":
        assert f"{report[side]['log_loss']:.4g}" in page["verdict"]
    titles = (
        "Precision and recall",
        "Gains",
        "Calibration",
        "Effect of <script>",
        "The worst errors",
    )
    assert in_order(page["text"], *titles, "What was done with each column", "Candidates")
    assert "The positive class is '<i>bad'" in page["text"]
    chance = extent(page["figures"]["Precision and recall"], "flagging at random", 1)
    assert chance == pytest.approx(np.mean(orders["total"] != "good"), abs=0.003)
    assert extent(page["figures"]["Gains"], "this model", 1) == pytest.approx([0, 1], abs=0.003)


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
def test_a_forecasts_page_shows_time_and_the_worst_row_and_a_notebook_the_same(run, orders):
    orders = orders.sort_values("placed", ignore_index=True)
    orders.loc[1400, "total"] = 12.25
    orders.to_csv("t.csv", index=False)
    model = rankstream.fit("t.csv", time_order="placed", effort="quick")
    run("fit", "t.csv", "--time-order", "placed", "--effort", "quick", *FILES)
    page = look()
    assert in_order(page["text"], "Actual against predicted", "Over time", "Prediction intervals")
    actual = [part["observed"] for part in model.over_time["bins"]]
    drawn = extent(page["figures"]["Over time"], "actual", 1)
    assert drawn == pytest.approx([min(actual), max(actual)], abs=0.02)
    worst = re.search("\nline 1402\t12.25\t.*", page["text"])[0]
    assert str(orders["placed"][1400].date()) in worst

    model.save_report("page.html")
    saved = look()
    Path("page.html").write_text(f"<!DOCTYPE html><meta charset=utf-8>{model._repr_html_()}")
    for shown in saved, look():
        assert (shown["verdict"], list(shown["figures"])) == (
            page["verdict"],
            list(page["figures"]),
        )
        assert worst in shown["text"]
    assert b"12.25" not in Path("out.safetensors").read_bytes()


def test_early_stopping_shows_what_it_watched(run, table):
    run("train", table, "--early-stopping", *FILES)
    assert {"validation", "the weights that were kept"} < set(look()["figures"]["Loss"]["series"])


def test_a_verdict_claims_no_more_than_was_proved(run):
    Path("curve.csv").write_text("x,y\n" + "\n".join(f"{i},{i * i}" for i in range(30)))
    run("approximate", "--table", "curve.csv", "--pieces", 3, *FILES)
    page = look()
    assert "at the table's 30 rows" in page["verdict"]
    assert "whole domain" not in page["text"]
    flags = "--domain", "x=0:2,y=0:2", "--tolerance", 0.01, "--max-boxes", 5
    run("approximate", "sin(x*y)", *flags, *FILES, status=3)
    assert "NOT proved, nor refuted" in look()["verdict"]


def test_a_page_changes_nothing_else(run, table):
    assert run.model_bytes(table, *REPORT) == run.model_bytes(table)
    assert "with exact steps" in look()["verdict"]


def test_a_missed_tolerance_still_gets_its_page(run, wide):
    run("train", wide, "--rank", 1, "--tolerance", 0.001, "--epochs", 2, *FILES, status=3)
    page = look()
    assert "ABOVE the tolerance of 0.001" in page["verdict"]
    assert "raise --rank" in page["text"]


def test_users_text_stays_text(run):
    name, labels = "<img src=x> & {0}.csv", ["<script>a()</script>", "&amp;<i>"]
    rows = (f"{i % 7},{'' if i == 3 else i % 5},{labels[i % 2]}" for i in range(40))
    Path(name).write_text("x,</pre><hr>,</title><u>\n" + "\n".join(rows))
    run("train", name, "--epochs", 3, *FILES)
    text = look()["text"]
    assert all(words in text for words in (name, *labels, "</title><u>", "</pre><hr>"))

    Path("curve.csv").write_text("</text><a>é,y\n" + "\n".join(f"{i},{i * i}" for i in range(30)))
    run("approximate", "--table", "curve.csv", "--pieces", 3, *FILES)
    assert look()["figures"]["Error"]["labels"][0] == "</text><a>é"


def test_the_spectrum_of_known_residuals(run):
    np.save("residuals.npy", np.dstack([np.diag(0.5 ** np.arange(40))] * 4))
    run("ulra", "--residuals", "residuals.npy", *REPORT)
    page = look()
    assert page["verdict"].startswith("Streamable")
    # The values after the first hold half of the norm.
    errors = page["figures"]["Error by rank"]
    assert extent(errors, "each in its own basis", 1)[1] == pytest.approx(0.5, abs=0.002)
    assert "log scale" in page["figures"]["Spectrum"]["labels"][1]


def test_errors_by_slice(run, root):
    np.save("cube.npy", np.random.default_rng(0).normal(size=(6, 5, 9)))
    errors = run.json("decompose", "cube.npy", "--slice-tolerance", 4, *FILES)["slice_errors"]
    slices = look()["figures"]["Error by slice"]
    assert extent(slices, "error", 1) == pytest.approx([min(errors), max(errors)], abs=0.01)
    assert extent(slices, "tolerance", 1) == pytest.approx([4, 4], abs=0.01)

    problem = root / "examples/problems/sensing.json"
    report = run.json("convert", problem, "--tolerance", 0.05, *FILES)
    elsewhere = look()["figures"]["Error at other points"]
    worst = extent(elsewhere, "error of a step", 1)[1]
    assert worst == pytest.approx(report["measured_error"], abs=1e-4)


def test_a_function_with_its_error_band(run):
    report = run.json("approximate", "tanh(x)", "--domain", "x=-5:5", "--tolerance", 0.01, *FILES)
    page = look()
    assert page["verdict"].startswith("A network of 9 pieces is proved")
    shown = float(re.search("at most ([0-9.]+)", page["verdict"])[1])
    assert report["error"] <= shown < report["error"] + 1e-6  # A bound is never rounded down.
    curve, error = page["figures"].values()
    assert extent(curve, "function", 1) == pytest.approx([-1, 1], abs=0.003)
    assert extent(error, "tolerance", 1) == pytest.approx([-0.01, 0.01], abs=1e-4)
    assert abs(extent(error, "error", 1)).max() == pytest.approx(report["error"], rel=0.03)


@pytest.mark.parametrize(
    "words",
    [
        ("0*x", "--domain", "x=0:1", "--tolerance", 1e-9),
        ("sin(x)/x", "--domain", "x=0:9", "--tolerance", 0.001, "--side", "above"),
        ("exp(x)", "--domain", "x=-20:20", "--tolerance", 0.01, "--relative"),
        ("1e-12*x^2", "--domain", "x=1000000:1000001", "--pieces", 2),
        ("step(x)", "--domain", "x=-1:1", "--tolerance", 0.01, "--norm", "l1"),
        ("x*exp(-x^2-y^2)", "--domain", "x=0.5:2,y=0.5:2", "--tolerance", 0.01),
        ("a+b-c*d/9", "--domain", "a=0:1,b=0:1,c=0:1,d=0:1", "--tolerance", 0.1),
    ],
    ids=lambda words: words[0],
)
def test_awkward_functions_are_drawn(run, words):
    run("approximate", *words, *FILES)
    assert "error" in look()["figures"]["Error"]["series"]


def test_a_page_replaces_no_other_file_and_fails_before_the_work(run, table):
    before = table.read_bytes()
    for page in table, "out.safetensors", "missing/page.html":
        run("train", table, "-o", "out.safetensors", "--report", page, status=2)
    run("ulra", table, "--report", table, status=2)
    run("approximate", "--table", table, "-o", "out.safetensors", "--report", table, status=2)
    assert table.read_bytes() == before
    assert not Path("out.safetensors").exists()
