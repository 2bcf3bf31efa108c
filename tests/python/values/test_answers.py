"""Every row is answered in its place, in full, and with a warning where it is a guess."""

import gzip
import resource
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankstream import DataWarning
from tests.python.values.small_tables import (
    ROWS,
    THIRD,
    U,
    V,
    both,
    exported,
    fit,
    lines,
    printed,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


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
