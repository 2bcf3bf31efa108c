"""Files mean what their writers meant. `predict --copy` shows the cells as they were read."""

import datetime as dt
import json
import resource
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import rankstream
from rankstream import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*the cell is missing")
ROWS = 36
X = np.random.default_rng(11).normal(size=ROWS).round(2)
LINEAR = {"hidden": [], "epochs": 5}


@pytest.fixture
def line(run):
    """Saves a model of the column x."""
    rankstream.train({"x": X, "y": 2 * X}, **LINEAR).save("line")


@pytest.fixture
def copied(run, packaged, line):
    """The native program has a plug-in for Arrow, and the package's command has pyarrow."""

    def read(path, column="c"):
        words = "predict", "line", path, "--copy", column
        cells = run.json(*words)["copied"][column]
        assert packaged.json(*words)["copied"][column] == cells
        return cells

    return read


def parquet(cells, **options):
    pq.write_table(pa.table({"x": X[: len(cells)], "c": cells}), "t.parquet", **options)
    return "t.parquet"


def feather(cells):
    pyarrow.feather.write_feather(pa.table({"x": X[: len(cells)], "c": cells}), "t.feather")
    return "t.feather"


def assert_read_as(path, values, dates=False):
    """The first column of the file holds these numbers, or days, in turn."""
    frame = pd.DataFrame({"c": np.resize(np.array(values, float), ROWS), "y": X})
    if dates:
        frame["c"] = pd.to_datetime(frame["c"], unit="D")
    model = rankstream.train(frame, keep="c", **LINEAR)
    np.testing.assert_allclose(model(path), model(frame)[: len(values)], atol=1e-5)


# Arrow and Parquet


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (pa.decimal32(9, 2), ["3.10", "-0.05", "0.00", "9999999.99"]),
        (pa.decimal64(18, 0), ["999999999999999999", "-999999999999999998", "0"]),
        (pa.decimal128(38, 18), ["60614.000000000000000000", "-0.000000004294967296"]),
        (pa.decimal256(76, 3), ["9" * 73 + ".001", "-1" + "0" * 72 + ".000"]),
    ],
)
def test_decimals_keep_every_digit(copied, kind, texts):
    cells = pa.array(map(Decimal, texts), kind)
    assert copied(feather(cells)) == copied(parquet(cells)) == texts


def test_a_wide_decimal_is_the_nearest_double():
    texts = [str(number) for number in np.random.default_rng(0).integers(10**4, 10**5, 4)] * 9
    labels = pa.array(map(Decimal, texts), pa.decimal128(38, 20))
    model = rankstream.train(pa.table({"x": X, "y": labels}), **LINEAR)
    assert sorted(map(float, model.classes)) == sorted(map(float, set(texts)))


@pytest.mark.parametrize("zone", ["UTC", "-03:30", "Europe/Oslo", "Australia/Lord_Howe"])
def test_zoned_timestamps_are_local_times(copied, zone):
    moments = ["2023-03-26 00:59:59", "2023-03-26 01:00:00", "1969-12-31 23:59:59.25", "2023-01-01"]
    moments += ["2037-12-01", "2041-07-01", "2041-03-31 00:59:59", "2041-03-31 01:00:00"]
    cells = pa.array(pd.to_datetime(moments, format="ISO8601")).cast(pa.timestamp("us", zone))
    assert copied(parquet(cells)) == [str(cell) for cell in cells.to_pylist()]


def test_an_unknown_zone_is_named(run, line):
    path = feather(pa.array([0, 1], pa.timestamp("s", "Mars/Olympus")))
    said = run("predict", "line", path, status=2).stderr
    assert "column 'c'" in said
    assert "Mars/Olympus" in said


def test_sparks_timestamps_reach_any_year(copied):
    cells = pa.array([dt.datetime(1, 1, 2), dt.datetime(9999, 12, 31, 23, 59, 59)])
    path = parquet(cells, use_deprecated_int96_timestamps=True, store_schema=False)
    assert copied(path) == ["0001-01-02", "9999-12-31 23:59:59"]


def test_extension_types_are_not_their_storage(copied):
    ids = [uuid.UUID(int=255), uuid.UUID(int=2**128 - 3)]
    for stored in (True, False):
        path = parquet(pa.array([one.bytes for one in ids], pa.uuid()), store_schema=stored)
        assert copied(path) == [str(one) for one in ids]
    truths = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, -7, None], pa.int8()))
    assert copied(feather(truths)) == ["False", "True", ""]
    assert copied(parquet(pa.array(['{"a": 1}'], pa.json_()))) == ['{"a": 1}']


def test_intervals_are_days():
    cells = pa.array(
        [(0, 0, 0), (1, 2, 0), (0, -1, 6 * 3600 * 10**9)], pa.month_day_nano_interval()
    )
    assert_read_as(feather(cells), [0, 32, -0.75])


def test_a_null_in_a_dictionary_is_a_gap(copied):
    cells = pa.DictionaryArray.from_arrays([0, 1, None, 2], ["a", None, "b"])
    assert copied(feather(cells)) == ["a", "", "", "b"]


PANDAS_CELLS = {
    **{
        unit: pd.period_range("1969-12-30 22:58", periods=5, freq=unit)
        for unit in ("Y", "Q-MAR", "2M", "W", "W-WED", "D", "h", "min", "s")
    },
    "whole intervals": pd.interval_range(-1, 3),
    "real intervals": pd.interval_range(0.0, 2.0, freq=0.5, closed="left"),
}


@pytest.mark.parametrize("kind", PANDAS_CELLS)
def test_pandas_own_types_are_spelled_as_it_prints_them(copied, kind):
    cells = PANDAS_CELLS[kind]
    pd.DataFrame({"c": cells, "x": X[: len(cells)]}).to_parquet("t.parquet")
    assert copied("t.parquet") == [str(cell) for cell in cells]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(70, -2, -2, name="c"),
        pd.MultiIndex.from_product([range(6), list("uvwxyz")], names=["c", None]),
    ],
)
def test_a_named_index_is_a_column_whatever_the_attrs(copied, index):
    frame = pd.DataFrame({"x": X, "y": X**2}, index)
    frame.attrs = {"limits": [float("-inf"), float("nan")]}
    frame.to_parquet("t.parquet", row_group_size=10)
    pyarrow.feather.write_feather(frame, "t.feather", chunksize=10)
    expected = [str(value) for value in index.get_level_values("c")]
    assert copied("t.parquet") == copied("t.feather") == expected
    assert rankstream.train("t.parquet", keep="c", **LINEAR).feature_names == ["c", "x"]


def test_a_range_index_does_not_outlive_its_rows():
    frame = pd.DataFrame({"x": X, "y": X**2}, pd.RangeIndex(ROWS, name="c"))
    pq.write_table(pa.table(frame)[5:], "t.parquet")
    assert rankstream.train("t.parquet", **LINEAR).feature_names == ["x"]


def test_categories_of_numbers_stay_categories():
    frame = pd.DataFrame({"c": pd.Categorical([10, 20, 30] * 12), "y": [0.5, 4.5, 1.5] * 12})
    frame.to_parquet("t.parquet")
    expected = rankstream.train(frame, **LINEAR)(frame)
    np.testing.assert_array_equal(rankstream.train("t.parquet", **LINEAR)(frame), expected)


# Folders


def write_parts(parts):
    for name, columns in parts.items():
        path = Path("parts", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)


def test_many_parts_are_one_table_in_their_order(run, line):
    write_parts({f"part.{k}.parquet": {"x": [k / 7], "c": [k]} for k in range(300)})
    write_parts({"empty.parquet": pa.schema({"c": pa.int32(), "x": pa.null()}).empty_table()})
    for name in ("_SUCCESS", "_metadata", ".part.0.parquet.crc"):
        Path("parts", name).write_text("no table")

    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    answer = run.json("predict", "line", "parts", "--copy", "c", preexec_fn=allow_few_files)
    assert answer["copied"]["c"] == [str(k) for k in range(300)]


def test_partitions_are_the_first_columns(copied):
    towns = ["a/b = 5%", "Zürich", None]
    table = pa.table({"year": [9] * 18 + [10] * 18, "town": np.tile(np.repeat(towns, 6), 2)})
    table = table.append_column("x", [X]).append_column("y", [X + np.arange(ROWS) // 6])
    pq.write_to_dataset(table, "parts", ["year", "town"])
    order = [list(X + np.arange(ROWS) // 6).index(float(y)) for y in copied("parts", "y")]
    assert copied("parts", "town") == [towns[row // 6 % 3] or "" for row in order]
    assert copied("parts", "year") == ["9"] * 18 + ["10"] * 18
    expected = rankstream.train(table.take(order), **LINEAR)(table)
    np.testing.assert_array_equal(rankstream.train("parts", **LINEAR)(table), expected)


def test_a_partition_keeps_its_zeros_and_is_not_doubled(copied):
    write_parts({f"c={c}/x=1/0.parquet": {"x": [1]} for c in ("007", "12")})
    assert copied("parts") == ["007", "12"]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"x": [1]}, r"2\.parquet: lacks the column 'c'"),
        ({"x": [1], "c": [2], "d": [3]}, r"1\.parquet: lacks the column 'd'"),
        ({"x": [1], "c": ["a"]}, r"2\.parquet: the column 'c' holds texts, but numbers"),
    ],
)
def test_parts_must_agree(second, words):
    write_parts({"1.parquet": {"x": X, "c": X}, "2.parquet": second})
    with pytest.raises(InputError, match=words):
        rankstream.train("parts")


def test_other_folders_are_refused():
    Path("parts").mkdir()
    with pytest.raises(InputError, match="folder without Parquet"):
        rankstream.train("parts")
    Path("parts/notes.txt").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r"notes\.txt: is not Parquet"):
        rankstream.train("parts")
    Path("parts/_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        rankstream.train("parts")


# Workbooks


def workbook(rows, merged=(), formats=None, epoch=openpyxl.utils.datetime.WINDOWS_EPOCH):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell in book.active["A"][1:] if formats else ():
        cell.number_format = formats
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("formats", ["h:mm", "mm:ss", "[h]:mm"])
@pytest.mark.parametrize(
    "epoch", [openpyxl.utils.datetime.WINDOWS_EPOCH, openpyxl.utils.datetime.MAC_EPOCH]
)
def test_times_go_on_past_midnight(formats, epoch):
    days = [0, 0.75, 1, 1.5, 4.25, 70, -0.25]
    path = workbook([["c", "y"], *([day, 1] for day in days)], formats=formats, epoch=epoch)
    assert_read_as(path, days, dates="[" not in formats)


def test_merged_ranges_are_filled_but_titles_are_not(copied):
    rows = [["Yield by plot"], ["x", "c", "d"], [1, "n", "p"], [2, None, "q"], [3, "s"], [4]]
    path = workbook([*rows, ["Source: the field book"]], ["A1:C1", "B3:B4", "B5:C6", "A7:C8"])
    assert copied(path) == ["n", "n", "s", "s"]
    assert copied(path, "d") == ["p", "q", "s", "s"]


def test_errors_are_gaps_and_control_characters_are_restored(copied):
    cells = ["#NAME?", "a_x0009_b", "#DIV/0!", True]
    path = workbook([["c", "x"], *([cell, 1] for cell in cells)])
    assert copied(path) == ["", "a\tb", "", "True"]


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_count_only_with_their_results(run, line, result):
    def write(name, column, results):
        with xlsxwriter.Workbook(name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 1, ["x", "c"])
            for row, value in enumerate(results, 1):
                sheet.write_row(row, 1, [row - 1, row - 1])
                sheet.write_formula(row, column, "=ROW()-2", None, value)
        return name

    said = run("predict", "line", write("needed.xlsx", 1, [result] * 3), status=2).stderr
    assert "cell B2: holds a formula" in said
    unused = run.json("predict", "line", write("unused.xlsx", 2, [result] * 3))
    saved = run.json("predict", "line", write("saved.xlsx", 1, [0, 1, 2]))
    assert unused["predictions"] == saved["predictions"]


# ARFF


def arff_file(attribute, rows):
    head = f"@relation t\n@attribute c {attribute}\n@attribute x real\n@data\n"
    Path("t.arff").write_text(head + "\n".join(rows))
    return "t.arff"


@pytest.mark.parametrize(
    ("pattern", "text", "moment"),
    [
        ("yyyyMMddHHmm", "202102031830", "2021-02-03 18:30"),
        ("MMddyy % American", "020321", "2021-02-03"),
        ("'M/yyyy'", "2/2021", "2021-02-01"),
        ("yyyy", "2021", "2021-01-01"),
        ("\"yyyy-dd-MM'T'HH:mm:ss.SSSZ\"", "2021-03-02T18:00:00.500-0600", "2021-02-03 18:00:00.5"),
        (
            "\"EEE, d MMMM yyyy h 'o''clock' a\"",
            "Wed, 3 February 2021 6 o'clock PM",
            "2021-02-03 18:00",
        ),
    ],
)
def test_arff_dates_follow_their_patterns(pattern, text, moment):
    frame = pd.DataFrame({"c": pd.date_range("2020-12-25", periods=ROWS, freq="41h"), "y": X})
    model = rankstream.train(frame, keep="c", **LINEAR)
    found = model(arff_file(f"date {pattern}", [f"{json.dumps(text)},1"]))
    np.testing.assert_allclose(found, model(pd.DataFrame({"c": [pd.Timestamp(moment)]})), atol=1e-5)


def test_arff_words_end_where_weka_ends_them(run, copied):
    rows = ["a 1", "'b%{' 2%, a remark", "a b , 3%remark"]
    assert copied(arff_file("{a,'b%{',a b}%remark", rows)) == ["a", "b%{", "a b"]
    for row in ("a,1{3}", "a,1 {3}", "a,1,{3}"):
        assert "weight" in run("predict", "line", arff_file("{a}", [row]), status=2).stderr
    assert "'yyyy-ww'" in run("predict", "line", arff_file("date yyyy-ww", []), status=2).stderr


# Text


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["Zoë", "José"]),
        ("cp1252", ["won’t", "5 € más"]),
        ("koi8_r", ["северный ветер", "южный ветер"]),
        ("cp932", ["晴れ①", "くもり"]),
        ("gbk", ["模型正确", "数据错误"]),  # Its first character is valid UTF-8 too.
        ("cp949", ["맑음", "흐리고 비"]),
    ],
)
def test_legacy_encodings_are_detected(copied, encoding, labels):
    frame = pd.DataFrame({"x": X, "c": labels * 18})
    frame.to_csv("t.csv", index=False, encoding=encoding)
    assert copied("t.csv") == labels * 18


def test_text_that_cannot_be_detected_is_refused_with_the_remedy(run, line):
    Path("t.csv").write_bytes("x,c\n1,é\n".encode() + "2,é\n".encode("cp1252"))
    assert (
        "line 3: the text is UTF-8 up to here" in run("predict", "line", "t.csv", status=2).stderr
    )
    Path("t.csv").write_text("x,c\n1,é\n", "utf-16le")
    assert "--encoding" in run("predict", "line", "t.csv", status=2).stderr
    run("predict", "line", "t.csv", "--encoding", "UTF-16LE")


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x,c\n,\n1,a\n\n,\n,\n2,b\n,\n\n", ["", "1", "", "", "2", ""]),
        ('"c\nd",x\n,\n', [""]),
        ('x\n\n1\n""\n\n2\n\n', ["", "1", "", "", "2"]),
        ("x,c\n1,a\n2,b\n,\nSource: the field book\n,\n", ["1", "2"]),
    ],
)
def test_a_row_of_gaps_is_answered_in_its_place(copied, text, cells):
    Path("t.csv").write_text(text)
    assert copied("t.csv", "x") == cells


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
@pytest.mark.parametrize("names", [["x"], ["x", "y"]])
def test_an_empty_row_of_a_sheet_is_answered_but_not_learned(copied, names):
    rows = [[], names, [], *([k / 2] * len(names) for k in (1, 3)), [], [], [2.5] * len(names)]
    assert copied(workbook(rows), "x") == ["", "0.5", "1.5", "", "", "2.5"]
    if len(names) > 1:
        assert rankstream.train("t.xlsx", **LINEAR).report["rows"] == 3


def test_a_long_pipe_is_read_whole(run, line):
    text = "x,c\n" + "".join(f"{k},{'a' * 900}\n" for k in range(10_000))
    answer = run.json("predict", "line", "-", "--copy", "x", input=text.encode())
    assert answer["copied"]["x"] == [str(k) for k in range(10_000)]
