"""One table in every format. Each file is written by the library that people write it with."""

import datetime
import io
import sys
import uuid
import warnings
import zipfile
from pathlib import Path

import arff
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import xlsxwriter
from sklearn.datasets import dump_svmlight_file, load_digits
from sklearn.feature_extraction.text import HashingVectorizer

import rankstream
from rankstream import DataWarning, Dialect, InputError
from rankstream.sklearn import StreamedMLPClassifier

pytestmark = pytest.mark.filterwarnings("ignore:.*the cell is missing")
QUICK = {"epochs": 3, "hidden": 6}


@pytest.fixture
def visits():
    random, rows = np.random.default_rng(5), 120
    start = pd.Timestamp("2021-03-01")
    frame = pd.DataFrame({
        "visit_id": random.permutation(rows) + 5000,
        "dose": np.where(random.random(rows) < 0.2, np.nan, random.normal(9, 2, rows).round(3)),
        "pulse": random.integers(50, 110, rows),
        "day": start + pd.to_timedelta(random.integers(0, 400, rows), unit="D"),
        "seen": start + pd.to_timedelta(random.integers(0, 10**6, rows), unit="min"),
        "fasting": random.random(rows) < 0.4,
        "ward": random.choice(np.array(["Süd", "north, upper", '="x"', None]), rows),
    })  # fmt: skip
    frame["outcome"] = np.where(frame["pulse"] + 20 * frame["fasting"] > 90, "stay", "leave")
    return frame


def through(name, write):
    def convert(frame):
        write(frame, name)
        return name

    return convert


def write_xlsx(frame, path):
    options = {"options": {"strings_to_formulas": False}}
    frame.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs=options)


def write_stream(frame, path):
    table = pa.table(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 17)


as_csv = through("t.csv", lambda frame, path: frame.to_csv(path, index=False))
FORMS = {
    "csv": as_csv,
    "parquet": through("t.parquet", lambda frame, path: frame.to_parquet(path, row_group_size=50)),
    "parquet from polars": through(
        "p.parquet", lambda frame, path: pl.from_pandas(frame).write_parquet(path)
    ),
    "parquet with an index": through(
        "i.parquet", lambda frame, path: frame.set_axis(frame.index * 3 % 7).to_parquet(path)
    ),
    "feather": through("t.feather", lambda frame, path: pyarrow.feather.write_feather(frame, path)),
    "arrow stream": through("t.arrows", write_stream),
    "xlsx": through("t.xlsx", write_xlsx),
    "pandas": lambda frame: frame,
    "pandas categories": lambda frame: frame.astype({"ward": "category"}),
    "pandas from the csv": lambda frame: pd.read_csv(as_csv(frame)),
    "pandas with nullable types": lambda frame: frame.convert_dtypes(),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "pyarrow in slices": lambda frame: pa.concat_tables(
        [pa.table(frame)[:33], pa.table(frame)[33:]]
    ),
    "pyarrow reader": lambda frame: pa.table(frame).to_reader(40),
    "dict": lambda frame: {name: frame[name].to_numpy() for name in frame},
}


def saved(model):
    model.save("m.safetensors")
    return Path("m.safetensors").read_bytes()


@pytest.mark.filterwarnings("ignore:.*looks like an identifier")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_answers(visits, form):
    model = rankstream.train(as_csv(visits), **QUICK)
    assert model.feature_names[:5] == ["dose", "pulse", "day", "seen", "fasting"]
    assert saved(rankstream.train(FORMS[form](visits), **QUICK)) == saved(model)
    new = visits.drop(columns="outcome").iloc[:60, ::-1]
    expected = model.predict_proba("t.csv")[:60]
    np.testing.assert_allclose(model.predict_proba(FORMS[form](new)), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
def test_fit_and_the_command_agree_across_formats(run, visits):
    models = [
        rankstream.fit(FORMS[form](visits), effort="quick") for form in ("csv", "xlsx", "polars")
    ]
    run("fit", FORMS["parquet"](visits), "--effort", "quick", "-o", "command")
    assert {saved(model) for model in models} == {Path("command").read_bytes()}
    answer = run.json("predict", "command", "t.parquet", "--copy", "visit_id", "--copy", "day")
    assert answer["predictions"] == models[0].predict(visits).tolist()
    assert answer["copied"]["visit_id"] == visits["visit_id"].astype(str).tolist()
    assert answer["copied"]["day"] == visits["day"].dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.filterwarnings("ignore:.*looks like an identifier")
def test_pandas_needs_no_pyarrow(visits, monkeypatch):
    expected = saved(rankstream.train(as_csv(visits), **QUICK))
    frame = pd.read_csv("t.csv")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert saved(rankstream.train(frame, **QUICK)) == expected


def test_codes_and_truth_labels_survive_a_change_of_type():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"zip": random.choice(["007", "012", "300"], 90), "x": random.normal(size=90)}
    )
    frame["y"] = frame["zip"] == "007"
    model = rankstream.train(as_csv(frame), categorical="zip")
    assert model.score(pd.read_csv("t.csv")) == 1
    assert rankstream.train(frame).score("t.csv") == 1


def test_frames_with_integer_names_are_matched_by_name():
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 3))
    for names in ([700, 410, 520], [0, 1, 2]):
        frame = pd.DataFrame(x, columns=names)
        for data in (frame, frame.astype({names[1]: "float32"})):
            rankstream.train(data, x[:, 0] > 0).save("m")
            model = rankstream.load("m")
            np.testing.assert_array_equal(model(data.iloc[:, ::-1]), model(data))
            assert model.score(x, x[:, 0] > 0) > 0.97
    model = rankstream.train(pd.DataFrame(x, columns=[700, 410, 520]), target=410, **QUICK)
    assert model.feature_names == ["700", "520"]
    with pytest.raises(InputError, match=r"lacks 1 column.*'520'"):
        model(pd.DataFrame(x[:, :2], columns=[700, 521]))


VECTORS = {
    "lists": lambda x: pd.DataFrame({"pose": x.tolist()}),
    "arrays": lambda x: pd.DataFrame({"pose": list(x)}),
    "json": lambda x: as_csv(pd.DataFrame({"pose": x.tolist()})),
    "printed": lambda x: as_csv(pd.DataFrame({"pose": list(x)})),
    "parquet": lambda x: FORMS["parquet"](pd.DataFrame({"pose": list(x)})),
    "fixed size": lambda x: pa.table({"pose": pa.FixedSizeListArray.from_arrays(x.ravel(), 24)}),
    "polars": lambda x: pl.DataFrame({"pose": x}),
    "dict": lambda x: {"pose": x},
}


@pytest.mark.parametrize("form", VECTORS)
def test_a_vector_in_each_cell_is_a_column_for_each_entry(form):
    x = np.random.default_rng(2).normal(size=(80, 24)).round(3)
    data, y = VECTORS[form](x), x[:, 5] > 0
    np.save("y.npy", y)
    model = rankstream.train(data, "y.npy" if isinstance(data, str) else y, **QUICK)
    assert model.feature_names == [f"pose[{k}]" for k in range(24)]
    np.testing.assert_array_equal(model(data), rankstream.train(x, y, **QUICK)(x))


def test_a_vector_is_one_column_to_the_options_and_must_keep_its_length():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "pose": random.normal(size=(40, 3)).tolist(),
            "y": np.arange(40) % 2,
            "w": random.normal(size=40),
        }
    )
    assert rankstream.train(frame, target=1, ignore="pose", **QUICK).feature_names == ["w"]
    assert rankstream.train(frame, target="pose", **QUICK)(frame).shape == (40, 3)
    with pytest.raises(InputError, match="last column holds vectors"):
        rankstream.train(frame.iloc[:, ::-1])
    frame.loc[30:30, "pose"] = pd.Series([[1.0, 2.0]], [30])
    with pytest.raises(InputError, match="row 31, column 'pose': is not a vector of 3"):
        rankstream.train(frame, target="y")


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(
    "learn", [rankstream.train, lambda *data: rankstream.fit(*data, effort="quick")]
)
def test_svmlight_columns_do_not_slip_when_the_first_is_empty(base, learn):
    x, y = load_digits(n_class=4, return_X_y=True)
    x[:, -1] = 0
    assert not x[:, 0].any()
    dump_svmlight_file(x, y, "d.svm", zero_based=not base)
    for model in (learn("d.svm"), learn(x, y)):
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*index_base")
            np.testing.assert_allclose(model(x), model("d.svm"), atol=1e-5)
        assert model.score("d.svm") > 0.98


def test_a_doubtful_base_is_refused_and_can_be_given():
    x = np.random.default_rng(4).normal(size=(200, 4))
    model = rankstream.train(x, x[:, 1] > 0)
    Path("row.svm").write_text("1:2.5\n")
    with pytest.raises(InputError, match="index_base"):
        model("row.svm")
    for base in (0, 1):
        found = model("row.svm", dialect=Dialect(index_base=base))
        np.testing.assert_allclose(found, model(2.5 * np.eye(4)[[1 - base]]), atol=1e-6)


def test_svmlight_may_have_several_labels_or_none():
    x = np.random.default_rng(5).normal(size=(300, 5))
    labels = (x[:, :3] > 0).astype(int)
    dump_svmlight_file(x, labels, "several.svm", multilabel=True)
    model = rankstream.train("several.svm")
    assert model.task == "multilabel"
    assert (model.predict(x) == labels).mean() > 0.97
    dump_svmlight_file(x[:9], 0 * labels[:9], "none.svm", multilabel=True)
    np.testing.assert_allclose(model("none.svm"), model(x[:9]), atol=1e-5)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipys_npz_files_are_their_matrices(layout):
    x = scipy.sparse.random(40, 12, 0.3, random_state=0).asformat(layout)
    y = np.array(["ja", "nein", "vielleicht ü"])[np.arange(40) % 3]
    scipy.sparse.save_npz("x.npz", x)
    np.save("y.npy", y)
    model = rankstream.train("x.npz", "y.npy", **QUICK)
    assert model.classes.tolist() == y[:3].tolist()
    np.testing.assert_allclose(
        model("x.npz"), rankstream.train(x.toarray(), y, **QUICK)(x), atol=1e-5
    )


def test_the_arrays_of_an_npz_file_are_chosen_by_name(run, blobs):
    x, y = blobs
    np.savez_compressed("pair.npz", X=x, y=y)
    assert saved(rankstream.train("pair.npz", **QUICK)) == saved(rankstream.train(x, y, **QUICK))
    np.savez("all.npz", x_train=x[:200], y_train=y[:200], x_test=x[200:], y_test=y[200:])
    assert "'x_train'" in run("train", "all.npz", "-o", "m", status=2).stderr
    flags = ["--arrays", "x_train,y_train", "--test", "all.npz", "--test-arrays", "x_test,y_test"]
    report = run.json("train", "all.npz", *flags, "-o", "m")
    assert (report["rows"], report["test"]["rows"]) == (200, 40)


def test_hashed_words_train_from_a_matrix_and_from_its_file():
    random = np.random.default_rng(6)
    words = random.integers(0, 60, (200, 5))
    x = HashingVectorizer().transform(" ".join(f"w{k}" for k in row) for row in words)
    y = (words < 8).any(axis=1)
    scipy.sparse.save_npz("x.npz", x)
    model = rankstream.train(x, y)
    assert model.score(x, y) > 0.95
    np.testing.assert_array_equal(model("x.npz"), model(x))


@pytest.mark.parametrize("sparse", [False, True])
def test_arff_gives_the_model_of_its_table(sparse):
    random = np.random.default_rng(7)
    frame = pd.DataFrame({
        "leaf width": random.normal(size=60).round(2) * (random.random(60) < 0.7),
        "soil": random.choice(["clay", "it's sand, mostly", "50%"], 60),
        "kind": random.choice(["1", "2"], 60),
    })  # fmt: skip
    levels = {"soil": ["clay", "it's sand, mostly", "50%"], "kind": ["1", "2"]}
    rows = frame.to_numpy().tolist()
    if sparse:
        rows = [
            {j: cell for j, cell in enumerate(row) if cell not in (0, "clay", "1")} for row in rows
        ]
    attributes = [(name, levels.get(name, "NUMERIC")) for name in frame]
    text = arff.dumps(
        {"description": "a, b, c", "relation": "plants", "attributes": attributes, "data": rows}
    )
    Path("t.arff").write_text(text)
    np.testing.assert_allclose(
        rankstream.train("t.arff", **QUICK)("t.arff"),
        rankstream.train(frame, **QUICK)(frame),
        atol=1e-6,
    )


@pytest.mark.parametrize(
    "epoch", [openpyxl.utils.datetime.WINDOWS_EPOCH, openpyxl.utils.datetime.MAC_EPOCH]
)
def test_a_workbooks_cells_are_read_by_their_types(run, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.title = "Notes"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Sales")
    days = [datetime.date(2022, 1 + i % 12, 1 + i % 11) for i in range(30)]
    sheet.append(["day", "share", "code", "y"])
    for i, day in enumerate(days):
        sheet.append([day, i / 81, ["01", "02"][i % 2], i / 3])
        sheet.cell(i + 2, 1).number_format = "d/m/yy"
        sheet.cell(i + 2, 2).number_format = "0%"
    book.save("b.xlsx")
    assert "'Sales'" in run("train", "b.xlsx", "-o", "m", status=2).stderr
    assert (
        "'Notes', 'Sales'" in run("train", "b.xlsx", "--sheet", "Costs", "-o", "m", status=2).stderr
    )
    frame = pd.DataFrame(
        {
            "day": days,
            "share": np.arange(30) / 81,
            "code": ["01", "02"] * 15,
            "y": np.arange(30) / 3,
        }
    )
    expected = rankstream.train(frame)(frame)
    run("train", "b.xlsx", "--sheet", "sales", "-o", "m")
    np.testing.assert_allclose(rankstream.load("m")(frame), expected, atol=1e-4)
    np.testing.assert_allclose(
        rankstream.load("m")("b.xlsx", dialect=Dialect(sheet=1)), expected, atol=1e-4
    )


def test_files_that_expand_past_the_limits_are_refused(run):
    plain = io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        book.add_worksheet().write_row(0, 0, [1, 2])
    with (
        zipfile.ZipFile(plain) as parts,
        zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in parts.namelist():
            bomb.writestr(name, parts.read(name) + b" " * (80 << 20) * name.endswith("sheet1.xml"))
    corners = openpyxl.Workbook()
    for row in range(30000):
        corners.active.append([row])
    corners.active.cell(6, 16001, 1)
    corners.save("corners.xlsx")
    constant = pa.table({"a": pa.nulls(2**26), **dict.fromkeys("bcde", pa.nulls(2**26))})
    pq.write_table(
        constant, "bomb.parquet", compression="zstd", row_group_size=2**26, max_rows_per_page=2**26
    )
    for name in ("bomb.xlsx", "corners.xlsx", "bomb.parquet"):
        assert "limit" in run("train", name, "-o", "m", status=2).stderr


@pytest.mark.parametrize("form", ["parquet", "feather", "xlsx"])
def test_a_file_that_is_cut_short_is_refused(visits, form):
    path = Path(FORMS[form](visits))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="cut short"):
        rankstream.train(path)


def test_a_column_of_another_type_is_named_and_left_out():
    table = pa.table({"x": np.arange(30) % 7, "extra": [{"a": 1}] * 30, "y": np.arange(30) / 7})
    with pytest.warns(DataWarning, match="column 'extra'"):
        assert rankstream.train(table, **QUICK).feature_names == ["x"]


ODD_COLUMNS = {
    "intervals": lambda k: pd.cut(k, [-1, 0, 1, 2]),
    "periods": lambda k: pd.period_range("2020-01-30", periods=3, freq="D")[k],
    "quarters": lambda k: pd.period_range("2020Q1", periods=3, freq="Q")[k],
    "uuids": lambda k: [uuid.UUID(int=int(i) << 100) for i in k],
    "tags": lambda k: [[*[1, 5][:i], 9] for i in k],
    "dicts": lambda k: [{"kind": int(i)} for i in k],
    "float categories": lambda k: pd.Categorical(np.float32(k / 10)),
}


@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_objects_in_a_frame_are_what_its_csv_file_says(kind):
    k = np.arange(90) % 3
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=90), "c": ODD_COLUMNS[kind](k), "y": 1.5 * k}
    )
    model = rankstream.train(frame)
    assert model.score(frame) > 0.99
    np.testing.assert_allclose(model(as_csv(frame)), model(frame), atol=1e-5)


def test_bytes_are_one_text_in_every_form():
    cells = [b"caf\xe9", b"tea", b"\xc3\xa9clair"] * 30
    y = 1.5 * (np.arange(90) % 3)
    model = rankstream.train(pd.DataFrame({"c": cells}), y)
    np.save("c.npy", np.array(cells))
    for data in ({"c": cells}, pa.table({"c": cells}), "c.npy"):
        np.testing.assert_allclose(model(data), y, atol=0.1)


def test_a_frame_fits_the_model_of_the_file_that_pandas_wrote_and_read():
    k = np.arange(90) % 3
    days = pd.Index(pd.date_range("2022-01-01", periods=90), name="day")
    frame = pd.DataFrame({"pain": np.array(["None", "Low", "High"])[k], "y": 1.5 * k}, days)
    frame.to_csv("t.csv")
    model = rankstream.train("t.csv")
    for data in (frame, pd.read_csv("t.csv")):
        np.testing.assert_array_equal(model(data), model("t.csv"))


def test_one_row_with_a_vector_is_answered():
    frame = pd.DataFrame(
        {"pose": list(np.random.default_rng(0).normal(size=(40, 3))), "w": np.arange(40) % 7}
    )
    model = rankstream.train(frame, np.arange(40) % 2, **QUICK)
    np.testing.assert_allclose(model(frame.iloc[5]), model(frame)[5], atol=1e-6)
    assert model.predict(frame.iloc[5]).shape == ()


@pytest.mark.parametrize("zero_based", [False, True])
def test_an_empty_first_column_shows_even_in_centred_rows(zero_based):
    x = np.random.default_rng(8).normal(size=(300, 6))
    x[:, 0 if zero_based else -1] = 0
    dump_svmlight_file(x, x[:, 2] > 0, "d.svm", zero_based=zero_based)
    for model in (rankstream.train("d.svm"), rankstream.train(x, x[:, 2] > 0)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            np.testing.assert_allclose(model(x), model("d.svm"), atol=1e-5)
            np.testing.assert_allclose(model(x[:1]), model("d.svm")[:1], atol=1e-5)


def test_a_row_that_cannot_show_the_base_is_refused_with_the_remedy():
    x, y = load_digits(n_class=3, return_X_y=True)
    dump_svmlight_file(x, y, "d.svm")
    model = rankstream.train("d.svm", **QUICK)
    with pytest.raises(InputError, match=r"Dialect\(index_base=0\)"):
        model(x[:1])
    np.testing.assert_allclose(model(x[:1], dialect=Dialect(index_base=0)), model(x)[:1], atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_mlp_estimators_match_integer_names_too(blobs):
    frame = pd.DataFrame(blobs[0], columns=range(400, 700, 50))
    model = StreamedMLPClassifier(max_iter=5, random_state=0).fit(frame, blobs[1])
    np.testing.assert_array_equal(
        model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame)
    )
