"""Every kind of model, exported as C and as ONNX, beside `predict` on a sweep of odd rows."""

import ctypes
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from exports import COMPILERS, c_library, onnx_answers, through_c

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")

TOWNS = [
    "Zürich",
    "São Paulo",
    "Éléphant",
    "Αθήνα",
    "東京",
    "서울",
    "Straße",
    "mA",
    "MA",
    "7",
    "0.1",
]
WORDS = [
    "refund",
    "card",
    "café",
    "naïve",
    "Σοφία",
    "銀行",
    "계좌",
    "がっこう",
    "हिन्दी",
    "😀",
    "don't",
]


@pytest.fixture
def sales(orders):
    random = np.random.default_rng(5)
    town = random.integers(len(TOWNS), size=len(orders))
    frame = orders.assign(town=np.array(TOWNS)[town], twin=orders["size"] * 2 + orders["noise"] / 9)
    frame["total"] += town % 3 + frame["size"].clip(0, 4) / (1 + frame["route"] % 7)
    frame.loc[100:110, "rebate"] = -9999
    return frame[[*frame.columns.drop("total"), "total"]]


def odd_rows(frame, seed=0):
    """Gaps, unseen and recased levels, extremes and timestamps. A float holds every number."""
    random = np.random.default_rng(seed)
    rows = frame.iloc[:400, :-1].copy()
    changes = [str.upper, str.lower, str.swapcase, str.title, " {} ".format, "{}x".format]
    changes += [lambda text: unicodedata.normalize("NFD", text), lambda _: "n/a", lambda _: None]
    changes += ["{:<20}".format, "\t{}".format, "{}\u00a0".format]
    changes += [lambda text: f"{float(text):.2f}" if text[0].isdigit() else "NA"]
    for name, column in rows.items():
        chosen = random.random(len(rows)) < 0.15
        if column.dtype.kind == "M":
            days = np.where(chosen, random.uniform(-4e4, 8e4, len(rows)), np.nan)
            moments = pd.Series(pd.to_datetime(np.round(days * 64) * 1350, unit="s"), rows.index)
            rows[name] = column.dt.floor("1350s").mask(chosen, moments).mask(days < -3e4)
        elif column.dtype.kind in "fi":
            odd = random.choice([np.nan, np.nan, 0, -1, 1e-30, 1e9, -1e30, -9999], len(rows))
            rows[name] = np.where(chosen, odd, column).astype(np.float32).astype(float)
        else:
            rows[name] = [
                random.choice(changes)(cell) if own and isinstance(cell, str) else cell
                for cell, own in zip(column, chosen, strict=True)
            ]
    return rows


def assert_agree(found, wanted):
    np.testing.assert_allclose(found, np.reshape(wanted, found.shape), rtol=1e-4, atol=1e-4)


def check_exports(model, rows, how="sanitized", covers=False):
    numbers = model.task == "regress"
    extra = ("INTERVAL" if numbers else "SET") if covers else None
    wanted = [model(rows)]
    if extra == "INTERVAL":
        wanted += model.predict_interval(rows, 0.9)
    if extra == "SET":
        wanted += [[np.isin(model.classes, own) for own in model.predict_set(rows, 0.9)]]
    for found, own in zip(through_c(model, rows, how, extra), wanted, strict=False):
        assert_agree(found, own)
    rankstream.export(model, "m.onnx", inputs="columns", interval=0.9 if covers else None)
    for found, own in zip(onnx_answers("m.onnx", rows), wanted, strict=True):
        assert_agree(found, own)


def with_target(frame, task):
    total = frame["total"]
    targets = {
        "number": total,
        "count": np.random.default_rng(0).poisson(np.exp(total / 3 - 1)),
        "two": total > total.median(),
        "four": pd.qcut(total, 4, labels=list("abcd")),
    }
    return frame.assign(total=targets[task])


@pytest.mark.parametrize("task", ["number", "count", "two", "four"])
def test_an_ensemble_and_its_intervals(run, sales, task):
    frame = with_target(sales, task)
    model = rankstream.fit(frame)
    assert model.trees > 0
    check_exports(model, odd_rows(frame), covers=True)


@pytest.mark.parametrize("how", COMPILERS)
def test_a_compressed_model_under_every_compiler(run, sales, how):
    original = rankstream.fit(sales, effort="quick")
    small = rankstream.compress(original, sales, max_bytes=20_000, effort="quick")
    check_exports(small, odd_rows(sales, 1), how)


@pytest.mark.parametrize("how", ["native", "wasm"])
def test_exposure_monotone_columns_and_codes_for_gaps(run, sales, how):
    frame = with_target(sales, "count").assign(size=sales["size"].astype(np.float32))
    dialect = rankstream.Dialect(missing=["-9999", "Iron"])
    model = rankstream.fit(
        frame, exposure="size", increasing="twin", dialect=dialect, effort="quick"
    )
    rows = odd_rows(frame, 2).assign(size=frame["size"].where(frame.index % 9 > 0, 0))
    check_exports(model, rows, how, covers=True)


def test_several_targets_and_labels(run, sales):
    inputs, rows = sales.iloc[:, :-1], odd_rows(sales, 3)
    targets = np.c_[sales["total"], -1000 * sales["size"]]
    check_exports(rankstream.fit(inputs, targets, effort="quick"), rows, covers=True)
    check_exports(rankstream.fit(inputs, targets > targets.mean(axis=0), effort="quick"), rows)


def test_a_trained_network_takes_raw_columns(run, sales):
    frame = with_target(sales, "four")
    check_exports(rankstream.train(frame, epochs=5), odd_rows(frame, 4))


def test_projected_members(run, wide):
    frame = pd.DataFrame(np.load(wide)[:600]).add_prefix("c")
    model = rankstream.fit(frame, effort="quick")
    assert model.rank
    assert_agree(through_c(model, frame[:50], "wasm")[0], model(frame[:50]))


def test_sparse_rows(run):
    x = scipy.sparse.random_array((900, 700), density=0.02, rng=1, format="csr")
    model = rankstream.fit(x, x[:, :350].sum(axis=1) > 3.5, effort="quick")
    rows = x[:60].toarray()
    rows[::3, 5], rows[::4, 400] = np.nan, 1e6
    frame = pd.DataFrame(rows, columns=[f"column {j + 1}" for j in range(700)])
    for each in model, rankstream.compress(model, x, max_bytes=60_000, effort="quick"):
        assert_agree(through_c(each, frame)[0], each(rows))


@pytest.mark.parametrize("how", ["sanitized", "wasm"])
def test_free_text_goes_to_c_alone(run, how):
    random = np.random.default_rng(6)
    words = [*WORDS, *("".join(random.choice(list("abcdefgh"), 5)) for _ in range(300))]
    weights = 1 / np.arange(3, len(words) + 3)
    notes = [" ".join(random.choice(words, 7, p=weights / weights.sum())) for _ in range(900)]
    amount = random.normal(size=len(notes))
    score = np.array([sum(word in note for word in WORDS[::2]) for note in notes]) + amount
    frame = pd.DataFrame({"note": notes, "amount": amount, "urgent": score > 1.5})
    rows = odd_rows(frame, 5)
    rows.loc[:3, "note"] = [" ".join(words * 2), "銀行" * 300, "a" + "\u0301\u0323" * 9, ",.;"]
    model = rankstream.fit(frame, effort="quick")
    for each in model, rankstream.compress(model, frame, max_bytes=60_000, effort="quick"):
        assert_agree(through_c(each, rows, how)[0], each(rows))
    with pytest.raises(rankstream.InputError, match=r"words of 'note'.*Export it as \.c"):
        model.export("m.onnx")


def test_users_text_stays_inside_string_literals(run):
    evil = ['*/ #error "out" /* @', "b\\", "c??/", "line\nbreak {p} %s"]
    rows = range(300)
    frame = pd.DataFrame({
        evil[0]: [i % 7 for i in rows],
        evil[1]: [evil[i % 4] for i in rows],
        evil[2]: [evil[(i % 4 + i % 7) % 4] for i in rows],
    })  # fmt: skip
    model = rankstream.fit(frame, effort="quick")
    assert_agree(through_c(model, frame)[0], model(frame))
    code = re.sub(r'"[^"\n]*"', "", Path("m.c").read_text())
    assert not re.search(r"#error|break \{|%s", code)

    names = (ctypes.c_char_p * 2).in_dll(c_library("m.c"), "m_number_names")
    assert list(names) == [evil[0].encode(), None]
