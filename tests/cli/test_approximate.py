"""Proved bounds against 40-digit evaluation of the saved weights, with no slack."""

import ctypes
import json
import subprocess
from pathlib import Path

import mpmath as mp
import numpy as np
import onnxruntime
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

mp.mp.dps = 40
ACTIVATIONS = {
    "identity": lambda z: z,
    "relu": lambda z: max(z, 0),
    "tanh": mp.tanh,
    "exp": mp.exp,
    "sigmoid": mp.sigmoid,
}


def metadata(path):
    with safe_open(path, "np") as file:
        return file.metadata()


def exact_network(path="m"):
    tensors = {name: values.tolist() for name, values in load_file(path).items()}
    activations = json.loads(metadata(path)["rankstream"])["activations"]

    def network(*x):
        for i, name in enumerate(activations):
            units = zip(tensors[f"layers.{i}.weight"], tensors[f"layers.{i}.bias"], strict=True)
            x = [ACTIVATIONS[name](mp.fdot(row, x) + bias) for row, bias in units]
        return x[0]

    return network


def errors(f, points):
    network = exact_network()
    return [
        network(*p) - f(*map(mp.mpf, p)) for p in np.reshape(points, (len(points), -1)).tolist()
    ]


def line(low, high):
    """An even grid, and the kinks, where a piecewise-linear error peaks."""
    kinks = -load_file("m")["layers.0.bias"].astype(float)
    return np.clip(np.concatenate([np.linspace(low, high, 201), kinks]), low, high)


def approximate(run, formula, domain, *flags, **options):
    return run.json("approximate", formula, "--domain", domain, *flags, "-o", "m", **options)


@pytest.mark.parametrize(
    ("formula", "low", "high", "f", "counts"),
    [
        ("log(x)", 1, 32, mp.log, (3, 4, 9, 13)),
        ("sin(x)", 0, 2 * np.pi, mp.sin, (5, 5, 13, 17)),
        ("tanh(x)", -5, 5, mp.tanh, (3, 5, 9, 13)),
        ("exp(-100*(x-2)^2)", 0, 3, lambda x: mp.exp(-100 * (x - 2) ** 2), (4, 5, 11, 14)),
    ],
)
def test_the_fewest_pieces_come_with_a_tight_true_bound(run, formula, low, high, f, counts):
    for tolerance, count in zip((0.1, 0.05, 0.01, 0.005), counts, strict=True):
        report = approximate(run, formula, f"x={low}:{high}", "--tolerance", tolerance)
        assert (report["pieces"], report["evidence"]) == (count, "proved")
        worst = max(map(abs, errors(f, line(low, high))))
        assert 0.99 * report["error"] <= worst <= report["error"] <= tolerance


@pytest.mark.parametrize(
    ("formula", "low", "high", "f"),
    [
        ("x + exp(-1e8*(x-0.6173)^2)", 0, 1, lambda x: x + mp.exp(-1e8 * (x - 0.6173) ** 2)),
        ("sin(x)/x", -3, 3, mp.sinc),
        ("(1-cos(x))/x^2", -2, 3, lambda x: mp.sinc(x / 2) ** 2 / 2),
        ("sqrt(x)", 0, 1, mp.sqrt),
        ("sqrt(x-x^2)", 0, 1, lambda x: mp.sqrt(x - x * x)),
        ("-x*log(x)", 0, 1, lambda x: -x * mp.log(x) if x else 0),
        ("-x^2", 0, 1, lambda x: -x * x),
        (
            "gelu_tanh(x)",
            -4,
            4,
            lambda x: x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + 0.044715 * x**3))),
        ),
    ],
)
def test_awkward_formulas_are_proved(run, formula, low, high, f):
    report = approximate(run, formula, f"x={low}:{high}", "--tolerance", 1e-3)
    points = [*line(low, high), *np.linspace(0.617, 0.6176, 41)]
    assert max(map(abs, errors(f, points))) <= report["error"] <= 1e-3


def bump(square):
    return mp.exp(-1 / (1 - square)) if square < 1 else 0


@pytest.mark.parametrize(
    ("formula", "low", "high", "f"),
    [
        # A part, or its derivative, leaves the range of doubles.
        ("x + 1/cosh(900*(x-0.35))^6", 0, 1, lambda x: x + mp.sech(900 * (x - 0.35)) ** 6),
        ("x^2 + atan(exp(2000*x))", -1, 1, lambda x: x * x + mp.atan(mp.exp(2000 * x))),
        ("x + 1/(1+(900*x)^200)", -1, 1, lambda x: x + 1 / (1 + (900 * x) ** 200)),
        ("exp(x)/(1+exp(x))", -800, 800, mp.sigmoid),
        ("log(1+exp(x))", -10, 900, lambda x: mp.log1p(mp.exp(x))),
        ("sin(x) + 1e-5*sin(1e8*x)", 0, 6, lambda x: mp.sin(x) + 1e-5 * mp.sin(1e8 * x)),
        # The formula has only a limit at some point.
        ("exp(-1/max(1-x^2,0))", -2, 2, lambda x: bump(x * x)),
        ("exp(1/(x^2-1))", -1, 1, lambda x: bump(x * x)),
        ("step(1-x^2)*exp(-1/(1-x^2))", -2, 2, lambda x: bump(x * x)),
        ("exp(-1/(x-x^2))", 0, 1, lambda x: bump(1 - x + x * x)),
        ("exp(-1/x^2)", -1, 1, lambda x: mp.exp(-1 / x**2) if x else 0),
        ("exp(-1/x)/x^2", 0, 2, lambda x: mp.exp(-1 / x) / x**2 if x else 0),
        ("x*sin(1/x)", -0.5, 0.5, lambda x: x * mp.sin(1 / x) if x else 0),
        ("atan(1/(x-1))", 0, 1, lambda x: mp.atan2(-1, 1 - x)),
        ("sqrt(x)*log(x)", 0, 1, lambda x: mp.sqrt(x) * mp.log(x) if x else 0),
        ("sin(sqrt(x))/sqrt(x)", 0, 9, lambda x: mp.sinc(mp.sqrt(x))),
        ("(1+x)^(1/x)", 0, 1, lambda x: (1 + x) ** (1 / x) if x else mp.e),
        ("x*(1/x)", -1, 1, lambda x: 1),
    ],
)
def test_overflows_and_limits_are_proved_in_the_fewest_pieces(run, formula, low, high, f):
    report = approximate(run, formula, f"x={low}:{high}", "--tolerance", 3e-3)
    points = line(low, high) if report["units"] else [low, 0, high]
    assert max(map(abs, errors(f, points))) <= report["error"] <= 3e-3
    assert report["pieces"] == report["pieces_lower_bound"]


@pytest.mark.parametrize(
    ("formula", "reach", "f"),
    [
        ("exp(-1/max(1-x^2-y^2,0))", 1.5, lambda x, y: bump(x * x + y * y)),
        ("sin(x)*sin(y)/(x*y)", 2, lambda x, y: mp.sinc(x) * mp.sinc(y)),
        ("sin(sqrt(x^2+y^2))/sqrt(x^2+y^2)", 3, lambda x, y: mp.sinc(mp.hypot(x, y))),
        ("x*y/sqrt(x^2+y^2)", 1, lambda x, y: x * y / (mp.hypot(x, y) or 1)),
    ],
)
def test_limits_are_proved_in_two_variables(run, formula, reach, f):
    domain = f"x=-{reach}:{reach},y=-{reach}:{reach}"
    report = approximate(run, formula, domain, "--tolerance", 0.05)
    grid = reach * np.mgrid[-10:11, -10:11].reshape(2, -1).T / 10
    assert max(map(abs, errors(f, grid))) <= report["error"] <= 0.05
    assert (report["evidence"], report["pieces_lower_bound"]) == ("proved", None)


@pytest.mark.parametrize(
    ("formula", "domain", "flags", "words"),
    [
        ("sin(1/x)", "x=-1:1", [], "At x = 0 the formula jumps by 2 or swings"),
        ("atan(1/x)", "x=-1:1", [], "At x = 0 the formula jumps by 3.14"),
        ("x*y/(x^2+y^2)", "x=-1:1,y=-1:1", [], "At x = 0, y = 0 the formula jumps"),
        ("relu(x)/relu(x)", "x=-1:1", [], "At x = -1 the formula is undefined"),
        ("sin(1e6*x)", "x=0:100", [], "e+08 pieces"),
        ("sin(1/x)", "x=1e-9:1", [], "e+09 pieces"),
        ("1e3*sin(x)", "x=0:1000", ["--precision", "float32"], "rounding in float32"),
        ("1e12*sin(x)+x-1e12*sin(x+1e-30)", "x=0:100", [], "bounds are too loose"),
        ("1e11*x*y", "x=0:1,y=0:1", [], "which no fitted network reaches"),
        ("sin(1000*x*y)", "x=0:3,y=1:3", [], "which 256 units cannot follow"),
    ],
)
def test_what_has_no_limit_or_no_hope_is_refused(run, formula, domain, flags, words):
    command = "approximate", formula, "--domain", domain, "--tolerance", 1e-3, *flags, "-o", "m"
    assert words in run(*command, status=2).stderr


@pytest.mark.parametrize(
    ("formula", "low", "high", "f"),
    [
        ("exp(-x)", 0, 200, lambda x: np.exp(-x)),
        ("1/x^2", 1e-3, 1e3, lambda x: x**-2),
        ("erfc(x)", 0, 20, np.vectorize(lambda x: float(mp.erfc(x)))),
    ],
)
def test_a_falling_function_is_proved_over_many_orders_of_magnitude(run, formula, low, high, f):
    report = approximate(run, formula, f"x={low}:{high}", "--tolerance", 0.01, "--relative")
    x = np.r_[np.linspace(low, high, 3000), np.geomspace(max(low, 1e-3), high, 3000)]
    np.save("x.npy", x[:, None])
    answers = np.ravel(run.json("predict", "m", "x.npy")["predictions"])
    assert np.abs(answers / f(x) - 1).max() <= report["error"] <= 0.01
    assert report["pieces"] == report["pieces_lower_bound"]


@pytest.mark.parametrize(("formula", "sign"), [("exp(-x)", -1), ("exp(x)", 1)])
def test_predict_keeps_a_relative_bound_where_the_relus_cancel(run, formula, sign):
    report = approximate(run, formula, "x=0:32", "--tolerance", 0.01, "--relative")
    x = np.r_[line(0, 32), np.linspace(30, 32, 5001)]
    np.save("p.npy", np.r_[x, 33][:, None])
    *inside, beyond = run.json("predict", "m", "p.npy")["predictions"]
    assert np.abs(inside / np.exp(sign * x) - 1).max() <= report["error"] <= 0.01
    assert beyond == pytest.approx(float(exact_network()(33)), rel=1e-9, abs=1e-14)


def test_every_method_and_verify_give_the_same_lower_bound(run):
    claim = "tanh(x)", "x=-5:5", "--tolerance", 0.01
    for method in "uniform", "fitted", "optimal":
        assert approximate(run, *claim, "--method", method)["pieces_lower_bound"] == 9
    assert "9 pieces: no continuous polyline" in run("inspect", "m").stdout
    assert run.json("verify", "m", "tanh(x)", "--tolerance", 0.01)["pieces_lower_bound"] == 9
    assert approximate(run, *claim, "--norm", "l1")["pieces_lower_bound"] is None


def test_simple_formulas_get_simple_networks(run):
    assert approximate(run, "0*x", "x=0:1", "--tolerance", 0.1)["units"] == 0
    kinked = approximate(run, "abs(x)", "x=-1:1", "--tolerance", 0.1, "--loss-lipschitz", 3)
    assert (kinked["pieces"], kinked["lipschitz"]) == (2, pytest.approx(1))
    assert kinked["risk_bound"] == pytest.approx(3 * kinked["error"], rel=1e-12, abs=0)
    even = approximate(run, "x^2", "x=-3.5:3.5", "--tolerance", 0.005, "--method", "uniform")
    assert even["units"] == 9800


def test_relative_and_one_sided_tolerances_hold(run):
    report = approximate(run, "exp(x)", "x=-5:5", "--tolerance", 0.01, "--relative")
    points = line(-5, 5)
    assert (
        max(abs(e) / mp.exp(x) for e, x in zip(errors(mp.exp, points), points, strict=True))
        <= report["error"]
    )
    for side, sign in (("above", 1), ("below", -1)):
        approximate(run, "sin(x)", "x=0:6", "--tolerance", 0.01, "--side", side)
        assert all(0 <= sign * e <= 0.01 for e in errors(mp.sin, line(0, 6)))


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "exp", "relu"])
def test_two_variables_are_fitted_and_proved(run, activation):
    flags = ("--tolerance", 0.01, "--activation", activation)
    report = approximate(run, "x*exp(-x^2-y^2)", "x=0.5:2,y=0.5:2", *flags)
    grid = np.mgrid[0.5:2:25j, 0.5:2:25j].reshape(2, -1).T
    worst = max(map(abs, errors(lambda x, y: x * mp.exp(-x * x - y * y), grid)))
    assert worst <= report["error"] <= 0.01
    assert report["units"] <= (12 if activation == "relu" else 4)


def test_four_variables_are_measured_and_a_short_proof_says_what_it_has(run):
    four = approximate(run, "a*b+c-d", "a=0:1,b=0:1,c=0:1,d=0:1", "--tolerance", 0.05)
    assert four["evidence"] == "measured"
    short = approximate(run, "x*y", "x=0:1,y=0:1", "--tolerance", 0.01, "--max-boxes", 4, status=3)
    assert short["lower_bound"] < 0.01 < short["error"]
    assert short["counterexample"] is None


@pytest.mark.parametrize(
    ("formula", "variables", "method", "f"),
    [
        ("floor(3*x)+x^2", "x", "optimal", lambda p: np.floor(3 * p[:, 0]) + p[:, 0] ** 2),
        ("x*y", "xy", "boxes", lambda p: p[:, 0] * p[:, 1]),
    ],
)
def test_an_l1_bound_holds_for_the_integral(run, formula, variables, method, f):
    domain = ",".join(f"{name}=0:1" for name in variables)
    report = approximate(
        run, formula, domain, "--tolerance", 0.02, "--norm", "l1", "--method", method
    )
    points = np.random.default_rng(0).random((200_000, len(variables)))
    np.save("p.npy", points)
    integral = np.abs(run.json("predict", "m", "p.npy")["predictions"] - f(points)).mean()
    assert report["norm"] == "l1"
    assert 0.8 * report["lower_bound"] <= integral <= report["error"] <= 0.02


def test_a_table_is_covered_at_every_row(run):
    x = np.random.default_rng(1).uniform(0, 10, 3000).round(2)
    y = np.sin(x) + np.random.default_rng(2).uniform(-0.02, 0.02, 3000)
    np.savetxt("t.csv", np.column_stack([x, y]), delimiter=",", header="t,volts", comments="")
    report = run.json("approximate", "--table", "t.csv", "--tolerance", 0.05, "-o", "m")
    assert np.abs(run.json("predict", "m", "t.csv")["predictions"] - y).max() <= report["error"]
    assert 10 <= report["pieces_lower_bound"] <= report["pieces"] <= 14
    assert (
        "rows at"
        in run("approximate", "--table", "t.csv", "--tolerance", 0.001, "-o", "m", status=2).stderr
    )


def test_verify_refutes_one_disturbed_weight_whatever_the_report_says(run):
    approximate(run, "tanh(x)", "x=-5:5", "--tolerance", 0.01)
    claim = ("verify", "m", "tanh(x)", "--domain", "x=-5:5", "--tolerance", 0.01)
    assert run.json(*claim)["tolerance_met"]
    tensors = load_file("m")
    tensors["layers.1.weight"][0, 4] += 0.001
    save_file(tensors, "m", metadata("m"))
    (error,) = errors(mp.tanh, [run.json(*claim, status=3)["counterexample"]["x"]])
    assert abs(error) > 0.01


def test_verify_bounds_a_trained_network(run):
    x = np.random.default_rng(3).uniform(10, 12, (500, 2))
    np.savetxt(
        "t.csv", np.column_stack([x, x[:, 0] * x[:, 1]]), delimiter=",", header="a,b,y", comments=""
    )
    run("train", "t.csv", "--hidden", "8,4", "--activation", "gelu", "-o", "m")
    report = run.json("verify", "m", "a*b", "--domain", "b=10:12,a=10:11", "--precision", "float32")
    grid = np.mgrid[10:11:101j, 10:12:101j].reshape(2, -1).T
    np.save("p.npy", grid)
    worst = np.abs(run.json("predict", "m", "p.npy")["predictions"] - grid.prod(axis=1)).max()
    assert 0.95 * report["error"] <= worst <= report["error"]


def gelu(x):
    return np.array([float(v * mp.ncdf(v)) for v in np.asarray(x, float).tolist()])


def compiled(run, *flags):
    stated = run.json("export", "m", "-o", "f.c", *flags)["error"]
    library = Path(f"f{len(list(Path().glob('*.so')))}.so").absolute()
    strict = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC")
    subprocess.run(["cc", *strict, "f.c", "-o", library, "-lm"], check=True)
    return ctypes.CDLL(library), stated


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_layers_keep_their_stated_bound_in_onnx_and_c(run, precision):
    approximate(run, "gelu(x)", "x=-8:8", "--tolerance", 1e-3, "--precision", precision)
    x = line(-8, 8).astype(precision)
    stated = run.json("export", "m", "-o", "f.onnx")["error"]
    (y,) = onnxruntime.InferenceSession("f.onnx").run(None, {"input": x[:, None]})
    assert np.abs(y[:, 0] - gelu(x)).max() <= stated <= 1e-3
    library, stated = compiled(run)
    out = ctypes.c_double()
    for value, truth in zip(x, gelu(x), strict=True):
        library.f_predict(ctypes.byref(ctypes.c_double(value)), ctypes.byref(out))
        assert abs(out.value - truth) <= stated


def test_look_up_functions_keep_their_own_bounds(run):
    proved = approximate(run, "gelu(x)", "x=-5:5", "--tolerance", 1e-5)["error"]
    for outside, beyond in (("clamp", 5), ("extend", 7)):
        library, stated = compiled(run, "--lookup", "float32", "--outside", outside)
        library.f_lookup.argtypes, library.f_lookup.restype = [ctypes.c_float], ctypes.c_float
        x = line(-5, 5).astype(np.float32)
        assert np.abs([library.f_lookup(v) for v in x] - gelu(x)).max() <= stated < proved + 1e-6
        assert library.f_lookup(7) == pytest.approx(beyond, abs=1e-3)
    library, stated = compiled(run, "--lookup", "fixed16")
    library.f_lookup.restype = ctypes.c_int16
    assert "f_input_bits = 12, f_output_bits = 12" in Path("f.c").read_text()
    inputs = np.arange(-5 * 4096, 5 * 4096 + 1)
    worst = np.abs([library.f_lookup(int(q)) / 4096 for q in inputs] - gelu(inputs / 4096)).max()
    assert 10 * proved < worst <= stated < worst + 2 * proved


def test_glpk_and_the_breakpoints_give_the_networks_values(run):
    approximate(run, "sin(x)", "x=-1:6", "--tolerance", 0.02)
    for name in ("f.lp", "f.csv"):
        run("export", "m", "-o", name)
    breakpoints = np.loadtxt("f.csv", delimiter=",", skiprows=1).T
    for x in (-1, 0.3, 2, 4.5, 6):
        expected = float(exact_network()(x))
        assert np.interp(x, *breakpoints) == pytest.approx(expected, abs=1e-12)
        Path("at.lp").write_text(
            Path("f.lp").read_text().replace("Bounds", f" at: x = {x}\nBounds")
        )
        for sense in ("--min", "--max"):
            subprocess.run(
                ["glpsol", "--lp", "at.lp", sense, "-o", "out"], check=True, capture_output=True
            )
            found = Path("out").read_text().split("objective = ")[1].split()[0]
            assert float(found) == pytest.approx(expected, abs=1e-7)


def test_a_side_is_proved_for_a_number_of_pieces_too(run):
    flags = ("--pieces", 50, "--side", "above", "--precision", "float32")
    approximate(run, "sin(x)", "x=1000:1006", *flags)
    assert min(errors(mp.sin, [*line(1000, 1006), *np.linspace(1000.7, 1000.9, 200)])) >= 0


def test_a_relative_bound_holds_over_many_magnitudes(run):
    report = approximate(run, "exp(x)", "x=-20:20", "--tolerance", 0.01, "--relative")
    points = line(-20, 20)
    assert (
        max(abs(e) / mp.exp(x) for e, x in zip(errors(mp.exp, points), points, strict=True))
        <= report["error"]
    )


def test_a_small_jump_on_a_large_value_and_a_cancelling_denominator(run):
    flags = ("--domain", "x=-1:1", "--tolerance", 0.001, "-o", "m")
    assert "jumps by 0.005" in run("approximate", "1000+0.005*step(x)", *flags, status=2).stderr
    report = run.json("approximate", "x/(exp(x)-1)", *flags)
    assert (
        max(map(abs, errors(lambda x: x / mp.expm1(x) if x else 1, line(-1, 1)))) <= report["error"]
    )


def test_a_look_up_of_a_table_counts_the_rounding_of_its_rows(run):
    Path("t.csv").write_text("x,v\n0,0\n0.1,0\n0.1001,1\n0.2,1\n10,1\n")
    run("approximate", "--table", "t.csv", "--tolerance", 0.01, "-o", "m")
    assert run.json("export", "m", "-o", "f.c", "--lookup", "fixed16")["error"] > 0.9
