"""A label keeps its identity, type and spelling."""

import json
from decimal import Decimal

import numpy as np
import pytest

from tests.python.values.small_tables import (
    LONG,
    ROWS,
    THIRD,
    U,
    V,
    both,
    exported,
    in_each_form,
    printed,
    table,
    train,
)

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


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


def test_a_class_of_fifteen_rows_is_no_slip():
    for common, rare in ("3.1", "3.10"), ("AA", "Aa"):
        model = train(table(u=U, y=[rare] * 15 + [common] * (ROWS - 15)), task="classify")
        assert sorted(model.classes) == [common, rare]
