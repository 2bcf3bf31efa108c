"""No value is merged, changed or forgotten between a cell and its answer."""

import gzip
import json
import resource
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankstream
from rankstream import DataWarning, Dialect, InputError

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
ROWS = 240
RANDOM = np.random.default_rng(22)
U, V = RANDOM.normal(size=(2, ROWS)).round(2)
THIRD = RANDOM.permutation(np.arange(ROWS) % 3)
LONG = [8_300_000_000_000_000_001 + k for k in range(4)]  # One and the same as doubles.


def train(*data, **options):
    return rankstream.train(*data, hidden=16, epochs=60, learning_rate=0.02, threads=1, **options)


def fit(*data, **options):
    return rankstream.fit(*data, **{"effort": "quick", "folds": 2, "threads": 1} | options)


both = pytest.mark.parametrize("learn", [train, fit])
in_each_form = pytest.mark.parametrize(
    ("learn", "form"), [(train, "csv"), (fit, "csv"), (fit, "frame"), (train, "parquet")]
)


def table(form="csv", name="t", *, options=None, **columns):
    frame = pd.DataFrame(columns)
    if form != "frame":
        getattr(frame, f"to_{form}")(f"{name}.{form}", index=False, **options or {})
    return frame if form == "frame" else f"{name}.{form}"


def lines(*rows, encoding="utf-8", name="new.csv"):
    Path(name).write_text("\n".join(rows) + "\n", encoding=encoding)
    return name


def printed(run, model, data):
    model.save("m")
    return run("predict", "m", data).stdout.splitlines()[1:]


def exported(model, **options):
    model.export("m.onnx", **options)
    return onnxruntime.InferenceSession("m.onnx")


def onnx_answers(model, **columns):
    session, feed = exported(model, inputs="columns"), {}
    for port in session.get_inputs():
        cells = columns[port.name]
        dtype = {"tensor(string)": object, "tensor(double)": float}.get(port.type, np.float32)
        feed[port.name] = np.array([*map(str, cells)] if dtype is object else cells, dtype)[:, None]
    return session.run(None, feed)[0].squeeze(axis=1)


# Labels


@in_each_form
@pytest.mark.parametrize(
    "labels",
    [
        ["1.2", "1.20", "1.3"],
        ["007", "07", "7"],
        ["010", "020"],
        ["5%", "10%", "12.5%"],
        ["Mm", "mm", "MM"],
        ["+", "-"],
        ["<=50K", ">50K"],
        [False, True],
        [-3, 40, 16_777_217],
        [0.1, 2.5],
        LONG[:3],
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(run, learn, form, labels):
    which = THIRD % len(labels)
    truth = [labels[k] for k in which]
    # Text that reads as numbers may also be a quantity.
    task = None if labels[0] in ("Mm", "+", "<=50K", False) else "classify"
    data = table(form, x=which + U / 20, y=truth)
    model = learn(data, task=task)
    found = model.predict(data).tolist()
    assert [*map(str, found)] == [*map(str, truth)]
    assert type(found[0]) is type(truth[0]) or labels[0] in LONG
    assert model.score(data) == 1
    assert printed(run, model, table(name="new", x=which)) == [*map(str, truth)]
    outputs = json.loads(exported(model).get_modelmeta().custom_metadata_map["outputs"])
    assert sorted(outputs) == sorted(map(str, labels))


@both
def test_labels_given_apart_from_the_rows_keep_their_type(learn):
    x = (THIRD + U / 20)[:, None]
    for y in THIRD > 0, np.array(["2.5", "2.50", "02"])[THIRD], THIRD - 1:
        found = learn(x, y, task="classify").predict(x)
        assert (found.dtype.kind, found.tolist()) == (y.dtype.kind, y.tolist())


@pytest.mark.parametrize("labels", [[*map(Decimal, LONG[:3])], [-1, 5, 2**63 + 1]])
def test_labels_past_a_double_stay_whole(labels):
    y = [labels[k] for k in THIRD]
    assert train({"k": THIRD}, y).predict({"k": THIRD}).tolist() == y


@both
def test_a_class_weight_goes_to_the_label_as_it_is_spelled(learn):
    data = table(x=U, y=np.array(["4.1", "4.10", "4.2"])[THIRD])
    model = learn(data, task="classify", class_weights={"4.10": 30})
    assert set(model.predict(data)) == {"4.10"}


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_train_takes_several_targets_of_0_and_1_as_labels(form):
    truth = np.column_stack([U > 0, V > 0]).astype(int)
    data = table(form, u=U, v=V, a=truth[:, 0], b=truth[:, 1])
    model = train(data, target=["a", "b"])
    assert model.task == "multilabel"
    assert (model.predict(data) == truth).mean() > 0.95
    assert train(data, target=["a", "b"], task="regress").task == "regress"


# Levels, codes and groups


@in_each_form
@pytest.mark.parametrize(
    ("levels", "declared"),
    [
        (["TT", "Tt", "tt"], None),
        (["6.1", "6.10", "6.100"], "c"),
        (["01", "1", "001"], "c"),
        ([9_100_000_001, 9_100_000_002, 9_100_000_003], "c"),
        (LONG[:3], "c"),
        (LONG[:3], None),
    ],
    ids=str,
)
def test_levels_stay_apart_in_every_form_and_in_the_export(learn, form, levels, declared):
    effects = np.array([0, 6, 3])
    data = table(form, c=[levels[k] for k in THIRD], u=U, y=effects[THIRD] + U / 10)
    model, new = learn(data, categorical=declared), {"c": levels, "u": [0.0] * 3}
    for other in "frame", "csv", "parquet":
        assert_allclose(model(table(other, "new", **new)), effects, atol=0.4, err_msg=other)
    assert_allclose(onnx_answers(model, **new), effects, atol=0.4)


@both
def test_a_stray_spelling_finds_its_level_in_predict_and_in_the_export(learn):
    towns = np.array(["san remo", "Oslo", "LIMA"], object)[THIRD]
    towns[np.flatnonzero(THIRD == 1)[0]] = "OSLO"
    model = learn(table(town=towns, y=4 * THIRD + U / 10))
    new = ["San Remo", "San remo", "SAN REMO", "OSLO", "oslo", " Oslo", "Lima", "lima "]
    wanted = model({"town": ["san remo"] * 3 + ["Oslo"] * 3 + ["LIMA"] * 2})
    assert_allclose(model({"town": new}), wanted, atol=1e-4)
    assert_allclose(onnx_answers(model, town=new), wanted, atol=1e-3)


@pytest.mark.parametrize("count", [30, 140])
@pytest.mark.parametrize("start", [2**24, 6_400_000_000])
def test_codes_tell_as_much_wherever_they_start(count, start):
    random = np.random.default_rng(count)
    code = random.permutation(np.arange(900) % count)
    y = random.normal(size=count)[code]
    near, far = (fit({"item": first + code}, y) for first in (500, start))
    assert far.validation["r2"] > near.validation["r2"] - 0.1 > 0.4
    assert_allclose(onnx_answers(far, item=start + code), far({"item": start + code}), atol=1e-2)


def test_a_stray_spelling_finds_the_commoner_twin_in_the_export():
    model = train({"gene": np.where(THIRD == 0, "aa", "AA")}, (THIRD == 0) + U / 20, task="regress")
    genes = ["AA", "aa", "aA"]
    assert_allclose(onnx_answers(model, gene=genes), [0, 1, 0], atol=0.1)
    assert_allclose(model({"gene": genes}), [0, 1, 0], atol=0.1)


def test_a_network_and_its_export_tell_large_neighbours_apart():
    serial = 3_000_000_000 + THIRD
    model = train({"batch": serial}, THIRD + U / 20)
    assert_allclose(model({"batch": serial}), THIRD, atol=0.1)
    assert_allclose(onnx_answers(model, batch=serial), THIRD, atol=0.1)
    assert [port.type for port in exported(model).get_inputs()] == ["tensor(double)"]


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "apart"])
@pytest.mark.parametrize("names", [LONG, ["2.1", "2.10", "2.2", "2.20"], ["07", "7", "08", "8"]])
def test_groups_stay_apart(form, names):
    groups = names * (ROWS // 4)
    if form == "apart":
        model = fit(U[:, None], U + V, groups=groups, folds=None)
    else:
        model = fit(table(form, g=groups, u=U, y=U + V), groups="g", folds=None)
    assert model.report["folds"] == 4


def test_a_declared_category_of_phrases_is_not_free_text():
    words = ["red", "dry", "old", "oak", "pale", "sweet"]
    wines = np.array([f"{a} {b} {c} wine" for a in words for b in words for c in words[:4]])
    which = np.arange(1000) % len(wines)
    y = np.random.default_rng(0).normal(size=len(wines))
    model = fit({"wine": wines[which]}, y[which], categorical="wine")
    assert np.corrcoef(onnx_answers(model, wine=wines), y)[0, 1] > 0.9


# What training settled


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


# Quantities and dates

AMOUNT = (50 + 15 * U).round(1)
QUANTITIES = {
    "unit": ([f"{x} kg" for x in AMOUNT], AMOUNT),
    "close unit": ([f"{x}mm" for x in AMOUNT], AMOUNT),
    "degrees": ([f"{x} °C" for x in AMOUNT], AMOUNT),
    "floor": (["<42" if x < 42 else str(x) for x in AMOUNT], AMOUNT.clip(42)),
    "both ends": (
        ["< 40" if x < 40 else ">=65" if x >= 65 else str(x) for x in AMOUNT],
        AMOUNT.clip(40, 65),
    ),
}


@in_each_form
@pytest.mark.parametrize("kind", QUANTITIES)
def test_cells_with_a_unit_or_a_bound_are_their_numbers(learn, form, kind):
    cells, numbers = QUANTITIES[kind]
    model = learn(data := table(form, q=cells, v=V, y=numbers / 10 + V))
    assert_allclose(model(data), model({"q": numbers, "v": V}), atol=1e-4)
    assert model.score(data) > 0.95
    model = learn(data := table(form, x=numbers / 10, v=V, q=cells))
    assert model.task == "regress"
    assert min(model.score(data), model.score({"x": numbers / 10, "v": V}, numbers)) > 0.95


def test_a_cell_in_another_unit_is_not_taken_for_the_unit_of_training():
    model = train(table(q=QUANTITIES["unit"][0], v=V, y=AMOUNT))
    assert_allclose(model(lines("q,v", "50 kg,0")), 50, atol=2)
    with pytest.raises(InputError, match="50 lb"):
        model(lines("q,v", "50 lb,0"))


@in_each_form
def test_eight_digits_under_the_name_date_are_a_date(learn, form):
    days = pd.date_range("2022-09-01", periods=ROWS)
    y = np.arange(ROWS) / 50 + (days.day_of_week == 2) * (learn is fit)
    model = learn(data := table(form, date=days.strftime("%Y%m%d").astype(int), y=y))
    assert model.score(data) > 0.99
    assert_allclose(model({"date": days}), model(data), atol=1e-4)


def test_one_level_that_starts_like_a_quantity_makes_its_column_text():
    model = train(table(bag=["1 and 2", *"3456789"] * (ROWS // 8), y=U))
    assert "bag=1 and 2" in model.export("m.c")["inputs"]


def test_a_suffix_on_only_some_cells_is_never_dropped():
    flats = [f"{k % 30 + 1}{'A' if k % 120 >= 30 else ''}" for k in range(ROWS)]
    annex = [flat.endswith("A") for flat in flats]
    for suffix in "A", "+":
        cells = [flat.replace("A", suffix) for flat in flats] * 3
        model = train(table(flat=cells, y=annex * 3))
        assert model.predict({"flat": ["12", f"12{suffix}"]}).tolist() == [False, True]
    with pytest.raises(InputError, match="has a unit that '900' lacks"):
        train(table(u=U, fans=["900", *(f"{k / 2}K" for k in range(1, ROWS))]))


def test_a_class_of_fifteen_rows_is_no_slip():
    for common, rare in ("3.1", "3.10"), ("AA", "Aa"):
        model = train(table(u=U, y=[rare] * 15 + [common] * (ROWS - 15)), task="classify")
        assert sorted(model.classes) == [common, rare]


def test_the_group_na_is_one_group():
    regions = np.array(["NA", "EU", "AS"])[THIRD]
    assert fit(table(g=regions, u=U, y=V), groups="g", folds=None).report["folds"] == 3


def test_a_timestamp_finds_its_level_in_any_spelling():
    hours = np.array([f"2024-01-01 0{k}:00:00" for k in range(3)])
    model = train(table(at=hours[THIRD], y=THIRD + U / 20), categorical="at")
    zoned = pd.DataFrame({"at": pd.to_datetime(hours, utc=True)})
    assert_allclose(model(zoned), [0, 1, 2], atol=0.1)


def test_eight_digits_that_are_no_dates_stay_numbers():
    price = 20_210_000 + 5 * np.arange(ROWS)
    assert train(data := table(price=price, y=np.arange(ROWS) / 9)).score(data) > 0.99


# Answers and exports


@both
def test_a_model_with_text_exports_its_columns_by_default(learn):
    model = learn(table(c=np.array(["ash", "elm", "yew"])[THIRD], u=U, y=THIRD + U))
    ports = {port.name: port.type for port in exported(model).get_inputs()}
    assert ports == {"c": "tensor(string)", "u": "tensor(float)"}


@both
@pytest.mark.parametrize("count", [3, 20, 120])
def test_an_unknown_level_gets_a_warning_and_a_known_one_none(run, learn, count):
    which = np.arange(720) % count
    learn(table(farm=[f"farm{k}" for k in which], y=np.sin(which))).save("m")
    assert not run.json("predict", "m", lines("farm", "farm1"))["warnings"]
    assert "ranch" in str(run.json("predict", "m", lines("farm", "farm1", "ranch"))["warnings"])


@pytest.mark.filterwarnings("error::rankstream.DataWarning")
def test_a_clamped_value_gets_a_warning():
    speed = np.linspace(10, 20, ROWS)
    model = fit({"speed": speed, "v": V}, 2 * speed + V)
    assert model({"speed": 20, "v": 0}) == pytest.approx(40, abs=1)
    for beyond in -35, 65:
        with pytest.warns(DataWarning, match="speed"):
            model({"speed": beyond, "v": 0})


@both
@pytest.mark.parametrize(("offset", "step"), [(4.2e13, 1), (1, 1e-11)])
def test_printed_answers_have_the_digits_that_tell_them_apart(run, learn, offset, step):
    model = learn(data := table(u=U, y=offset + step * U), task="regress")
    assert_allclose(np.double(printed(run, model, data)), model(data), rtol=0, atol=step / 50)
    assert_allclose(model(data), offset + step * U, rtol=0, atol=step / 2)


@both
def test_a_row_of_gaps_is_answered_in_its_place(run, learn):
    model = learn(table(u=U, v=V, y=U - V))
    columns = {"u": [np.nan, 1, np.nan, -1, np.nan], "v": [np.nan, 0, np.nan, 1, np.nan]}
    found = printed(run, model, table(name="new", **columns))
    assert_allclose(np.double(found), model(columns), atol=1e-4)


def test_rows_that_the_address_space_cannot_hold_are_refused_with_their_size(run):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (580 << 20, 580 << 20))

    block = gzip.compress(b"5,2,0\n7,3,1\n" * 500_000)
    Path("many.gz").write_bytes(gzip.compress(b"x,w,y\n") + 16 * block)
    flags = "--effort", "quick", "--threads", 1, "-o", "m"
    assert "MiB" in run("fit", "many.gz", *flags, status=2, preexec_fn=limit).stderr
