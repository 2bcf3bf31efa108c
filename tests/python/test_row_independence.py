"""A row's answer depends on that row and the model alone: not on its format, batch or place."""

import csv
import functools
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rankstream
from rankstream import Dialect

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
ROWS, NEW = 240, 12
# A separator and a decimal mark.
TEXTS = {"commas": ",.", "tabs": "\t.", "semicolons": ";.", "german": ";,", "quoted": ",,"}
FORMS = [*TEXTS, "frame", "parquet", "xlsx", "dicts", "dict"]


def random_table(random):
    """A column of every kind, in any order, and a target on which each of them bears."""
    n = ROWS + NEW

    def among(*cells):
        return np.array(cells, object)[random.integers(0, len(cells), n)]

    def moments(unit, count):
        return pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, count, n), unit)

    lead = random.uniform(0.1, 3, n)
    columns = {
        "flow": (10 ** random.uniform(1.5, 4.3, n)).round(3),
        "depth": np.where(random.random(n) < 0.25, np.nan, random.normal(size=n).round(1)),
        "day": moments("D", 900),
        "at": moments("h", 24 * 30).tz_localize("+05:30"),
        "driven": [f"{k} km" for k in random.integers(500, 90_000, n)],
        "lead": ["<0.6" if x < 0.6 else f"{x:.2f}" for x in lead],
        "date": moments("D", 700).strftime("%Y%m%d").astype(int),
        "store": 4_100_000_000 + random.integers(0, 9, n),
        "account": 7_200_000_000_000_000_001 + random.integers(0, 6, n),
        "gene": among("RR", "Rr", "rr", None),
        "paid": random.random(n) < 0.5,
        "rebate": among("0%", "2.5%", "10%", "35%"),
    }
    frame = pd.DataFrame(columns)[random.permutation(list(columns))]
    ranks = frame.assign(lead=lead, driven=[int(cell[:-3]) for cell in columns["driven"]])
    return frame, ranks.rank(pct=True, na_option="top").sum(axis=1).round(2)


def spelled(name, cell, mark):
    if pd.isna(cell):
        return ""
    if name in ("day", "at"):
        return cell.strftime("%d/%m/%Y") if name == "day" else cell.isoformat()
    return (f"{cell:.3f}" if name == "flow" else str(cell)).replace(".", mark)


def in_sheet(name, cell):
    """A sheet has no zones and no nineteen digits, and stores as numbers what it can."""
    if name in ("at", "account"):
        return spelled(name, cell, ".")
    if name == "rebate":
        return float(cell[:-1]) / 100
    return float(cell) if name == "lead" and cell[0] != "<" else cell


def written(frame, form):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    if form in TEXTS:
        separator, mark = TEXTS[form]
        lines = [[spelled(*entry, mark) for entry in row.items()] for row in records]
        with Path("rows.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([list(frame), *lines])
        return "rows.csv"
    if form == "xlsx":
        book = openpyxl.Workbook()
        for line in list(frame), *([in_sheet(*entry) for entry in row.items()] for row in records):
            book.active.append(line)
        book.save("rows.xlsx")
        return "rows.xlsx"
    if form == "parquet":  # In UTC, as most writers have it.
        in_utc = {name: frame[name].dt.tz_convert("UTC") for name in frame if name == "at"}
        frame.assign(**in_utc).to_parquet("rows.parquet", index=False)
        return "rows.parquet"
    if form == "dict":
        columns = {name: [row[name] for row in records] for name in frame}
        return records[0] if len(records) == 1 else columns
    return records if form == "dicts" else frame


@functools.cache
def trained(learner, source):
    frame, y = random_table(np.random.default_rng([len(learner), FORMS.index(source)]))
    data = written(frame.assign(y=y)[NEW:], source)
    if learner == "train":
        return rankstream.train(data, hidden=8, epochs=30, threads=1), frame[:NEW]
    return rankstream.fit(data, effort="quick", folds=2, threads=1), frame[:NEW]


def unsettled(source, form):
    """The flags for what training cannot have settled. All else must come from the model."""
    if form not in TEXTS:
        return None
    mark = TEXTS[form][1]
    settled = TEXTS[source][1] == mark if source in TEXTS else form in ("commas", "tabs")
    return Dialect(decimal=None if settled else mark, date_order=None if source in TEXTS else "dmy")


every_model = pytest.mark.parametrize(
    ("learner", "source"),
    [(learner, source) for learner in ("train", "fit") for source in ("frame", "commas", "german")],
)


@every_model
@pytest.mark.parametrize("form", FORMS)
def test_a_row_has_one_answer(learner, source, form):
    model, new = trained(learner, source)
    wanted, random = model(new), np.random.default_rng(FORMS.index(form))
    batches = [random.permutation(NEW)[:size] for size in (NEW, 4, 2, 1, 1, 1, 1)]
    for batch in batches:
        rows = written(new.iloc[batch, random.permutation(new.shape[1])], form)
        found = model(rows, dialect=unsettled(source, form), threads=1)
        np.testing.assert_allclose(found, wanted[batch], atol=1e-4, err_msg=f"rows {batch}")


@every_model
def test_every_column_bears_on_the_answers(learner, source):
    """Else a misread cell would go unnoticed above."""
    model, new = trained(learner, source)
    for name in new:
        shifted = new.assign(**{name: new[name].array[np.roll(np.arange(NEW), 1)]})
        assert abs(model(shifted) - model(new)).max() > 1e-3, name
