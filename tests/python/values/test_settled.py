"""New rows are read by what training settled."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rankstream import Dialect, InputError
from tests.python.values.small_tables import (
    ROWS,
    THIRD,
    U,
    V,
    both,
    lines,
    onnx_answers,
    printed,
    table,
    train,
)

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


@both
@pytest.mark.parametrize(
    ("separator", "spell", "cell", "value"),
    [
        (",", "{:.3f}".format, "7.125", 7.125),
        (";", "{:.3f}".format, "7.125", 7.125),
        (";", lambda x: f"{x:.3f}".replace(".", ","), "7,125", 7.125),
        (";", "{:,.1f}".format, "7,125", 7125),
        (";", lambda x: f"{x:,.1f}".translate(str.maketrans(",.", ".,")), "7.125", 7125),
    ],
)
def test_an_ambiguous_number_has_the_marks_of_training(learn, separator, spell, cell, value):
    mass = np.random.default_rng(1).uniform(0, 15_000, ROWS)
    model = learn(
        table(mass=[*map(spell, mass)], k=THIRD, y=mass // 10, options={"sep": separator})
    )
    wanted = model({"mass": value, "k": 1})
    for others in [], [f"{spell(2.5)}{separator}0"]:
        new = lines(f"mass{separator}k", f"{cell}{separator}1", *others)
        assert model(new)[0] == pytest.approx(wanted, abs=0.01)


@both
def test_an_ambiguous_number_is_refused_if_its_file_contradicts_training_or_nothing_settles(learn):
    columns = {"mass": np.geomspace(2, 9000, ROWS).round(2), "k": THIRD, "y": U}
    points, typed = learn(table(**columns)), learn(table("frame", **columns))
    assert_allclose(points(lines("mass;k", "3,5;1")), points({"mass": [3.5], "k": [1]}), atol=1e-5)
    for model, cells, mass in (points, ["4.125;1", "3,5;1"], 4125), (typed, ["4,125;1"], 4.125):
        new = lines("mass;k", *cells)
        with pytest.raises(InputError, match="decimal"):
            model(new)
        given = model(new, dialect=Dialect(decimal=","))[0]
        assert given == pytest.approx(model({"mass": mass, "k": 1}), abs=1e-5)


@pytest.mark.parametrize("separator", ",;")
def test_a_point_among_whole_numbers_never_has_two_values(separator):
    x = np.arange(ROWS) * 125 + 1000
    data = table(x=x, u=U, y=x / 1000, options={"sep": separator})
    model = train(data)
    wanted = model({"x": [12.345], "u": [0]})
    assert_allclose(model(lines("x,u", "12.345,0")), wanted, atol=1e-4)
    for other in ";\t":
        new = lines(f"x{other}u", f"12.345{other}0")
        if separator == ";":
            assert_allclose(model(new), wanted, atol=1e-4)
        else:
            with pytest.raises(InputError, match="decimal"):
                model(new)


def test_training_goes_on_with_the_codes_for_missing_of_its_start():
    data, codes = table(u=np.where(THIRD == 0, -7, U), y=U), Dialect(missing=["-7"])
    start = train(data, dialect=codes)
    told, untold = (train(data, init=start, dialect=dialect) for dialect in (codes, None))
    assert_allclose(untold(data), told(data))


DAYS = pd.date_range("2023-01-01", periods=ROWS)


@both
@pytest.mark.parametrize(
    ("pattern", "day"), [("%d/%m/%Y", "2023-07-02"), ("%m/%d/%Y", "2023-02-07")]
)
def test_an_ambiguous_date_has_the_order_of_training(run, learn, pattern, day):
    y = np.arange(ROWS) / 7
    test = table(name="test", on=DAYS.strftime(pattern)[DAYS.day < 13], y=y[DAYS.day < 13])
    model = learn(table(on=DAYS.strftime(pattern), y=y), test=test)
    assert model.test["r2"] > 0.95
    wanted = model({"on": pd.to_datetime([day])})
    assert_allclose(model({"on": ["02/07/2023"]}), wanted, atol=1e-4)
    assert_allclose(np.double(printed(run, model, lines("on", "02/07/2023"))), wanted, atol=1e-4)


def test_the_command_names_the_flag_for_a_cell_that_it_cannot_settle(run):
    train(table(on=DAYS.strftime("%d/%m/%Y"), u=U, y=V)).save("day-first")
    train(table(on=DAYS, u=U, y=V)).save("iso")
    for model, rows, flag in (
        ("day-first", ["02/07/2023;1", "02/27/2023;1"], "--date-order"),
        ("iso", ["02/07/2023;1"], "--date-order"),
        ("iso", ["2023-02-07;1.125", "2023-02-07;0,5"], "--decimal"),
    ):
        assert flag in run("predict", model, lines("on;u", *rows), status=2).stderr


@both
@pytest.mark.parametrize(
    ("form", "zone"),
    [("frame", "Asia/Seoul"), ("csv", "-07:00"), ("parquet", "+03:00"), ("frame", "Europe/Rome")],
)
def test_times_go_by_the_clock_unless_both_sides_have_a_zone(learn, form, zone):
    # Summer time begins among these, at an hour that they leave out.
    clock = pd.date_range("2023-03-12", periods=ROWS, freq="3h")
    zoned, y = clock.tz_localize(zone), (clock.hour > 11) + np.arange(ROWS) / 40
    for old, others in (clock, [zoned]), (zoned, [clock, zoned.tz_convert("UTC")]):
        model = learn(data := table(form, at=old, y=y))
        for new in others:
            assert_allclose(model(table(form, "new", at=new)), model(data), atol=1e-3)


WORDS = {
    "cp1251": ["состояние изделия", "исправно", "повреждено", "потеряно"],
    "cp1253": ["κατάσταση προϊόντος", "καινούργιο", "χαλασμένο", "χαμένο"],
    "cp932": ["製品の状態", "あたらしい", "こわれている", "みつからない"],
    "gbk": ["产品的状态", "全新的", "已经损坏", "没有找到"],
    "cp1252": ["état de la pièce", "très usée", "détériorée", "égarée"],
}


@pytest.mark.parametrize("encoding", WORDS)
def test_labels_in_a_legacy_encoding_are_printed_as_they_read(run, encoding):
    name, *labels = WORDS[encoding]
    truth = [labels[k] for k in THIRD]
    data = table(x=THIRD + U / 20, **{name: truth}, options={"encoding": encoding})
    assert printed(run, train(data), data) == truth


@both
@pytest.mark.parametrize("given", [None, "cp1251"])
def test_the_encoding_of_training_serves_a_file_too_short_to_show_its_own(learn, given):
    levels = np.array([*WORDS["cp1251"][1:3], "ок"])
    data = table(c=levels[THIRD], u=U, y=3 * THIRD + U, options={"encoding": "cp1251"})
    model = learn(data, dialect=Dialect(encoding=given))
    for encoding in "cp1251", "utf-8":
        assert_allclose(model(lines("c,u", "ок,0", encoding=encoding)), 6, atol=0.4)


@both
def test_the_codes_for_missing_hold_in_every_form_and_in_the_export(learn):
    data = table(age=np.where(THIRD, 40 + 9 * U, 99).round(), y=np.where(THIRD, U, -4))
    model = learn(data, dialect=Dialect(missing=["99"]))
    wanted = model({"age": [np.nan, 45]})
    assert wanted[0] == pytest.approx(-4, abs=0.4)
    for form in "frame", "csv", "parquet":
        assert_allclose(model(table(form, "new", age=[99, 45])), wanted, atol=1e-4, err_msg=form)
    assert_allclose(onnx_answers(model, age=[99, 45]), wanted, atol=1e-3)


@both
@pytest.mark.parametrize("level", ["None", "NA", "null"])
def test_the_export_tells_a_gap_from_a_level_that_reads_like_one(learn, level):
    levels = np.array([level, "tile", "slate"], object)
    model = learn(table("frame", roof=levels[THIRD], y=5.0 * (THIRD == 0) + U / 10))
    wanted = model(pd.DataFrame({"roof": [None, *levels]}))
    assert wanted[1] == pytest.approx(5, abs=0.4)
    assert_allclose(onnx_answers(model, roof=["", *levels]), wanted, atol=1e-3)


@both
def test_rows_without_a_header_take_the_layout_that_their_cells_fit(learn):
    frame = pd.DataFrame({"id": np.arange(ROWS) + 1, "p": 900 + U, "q": V / 10, "y": 40 + U + V})
    model = learn(table(**frame))
    for kept in ["id", "p", "q", "y"], ["id", "p", "q"], ["p", "q", "y"], ["p", "q"]:
        for rows in frame, frame[7:8]:
            found = model(table(name="new", **rows[kept], options={"header": False}))
            assert_allclose(found, model(rows), atol=1e-4, err_msg=str(kept))


@both
def test_rows_without_a_header_that_fit_two_layouts_are_refused(learn):
    p, q = np.random.default_rng(2).integers(1, 90, (2, ROWS))
    model = learn(table(id=np.arange(ROWS) + 1, p=p, q=q, y=(p + q) / 2))
    with pytest.raises(InputError, match="header"):
        model(lines("30,50,40"))


def test_the_base_of_libsvm_indices_is_never_assumed(run):
    x = np.random.default_rng(3).random((ROWS, 4))
    model = train(x, x @ [1, 2, 3, 4])
    model.save("m")
    new = lines("0 1:0.5 2:0.5 3:0.5", name="new.svm")
    assert "--index-base" in run("predict", "m", new, status=2).stderr
    for base, row in enumerate([[0, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0]]):
        assert_allclose(model(new, dialect=Dialect(index_base=base)), model([row]), atol=1e-5)
    for entry, row in ("0:0.5", [0.5, 0, 0, 0]), ("4:0.5", [0, 0, 0, 0.5]):
        assert_allclose(model(lines(f"0 {entry}", name="new.svm")), model([row]), atol=1e-5)
