"""Runs a model's exports on the rows of a data frame."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import wasmtime

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
STRICT += ["-Wmissing-prototypes", "-trigraphs"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

# It reads each row's numbers, and then its texts, each ended by a NUL. It writes doubles.
DRIVER = r"""
#include <stdio.h>
#include "m.c"
int main(void) {
  static char letters[m_texts + 1][20000];
  static double numbers[m_numbers + 1];
  while (getchar() == 'r' && fread(numbers, 8, m_numbers, stdin) == m_numbers) {
    const char *texts[m_texts + 1];
    double output[3 * m_outputs] = {0};
    for (size_t j = 0; m_text_names[j] != NULL; ++j) {
      for (size_t k = 0; (letters[j][k] = (char)getchar()) != 0; ++k) continue;
      texts[j] = letters[j];
    }
    m_predict_columns(numbers, texts, output);
#ifdef INTERVAL
    if (m_predict_interval(numbers, texts, 0.9, output + m_outputs, output + 2 * m_outputs) != 0 ||
        m_predict_interval(numbers, texts, 1, output, output) != -1) return 1;
#elif defined SET
    int chosen[m_outputs];
    if (m_predict_set(numbers, texts, 0.9, chosen) != 0) return 1;
    for (size_t k = 0; k < m_outputs; ++k) output[m_outputs + k] = chosen[k];
#endif
    fwrite(output, 8, 3 * m_outputs, stdout);
  }
  return 0;
}
"""


def as_numbers(cells):
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    return cells.to_numpy(float, na_value=np.nan)


def _run_wasm(given):

    Path("in.bin").write_bytes(given)
    store, system = wasmtime.Store(), wasmtime.WasiConfig()
    system.stdin_file, system.stdout_file = "in.bin", "out.bin"
    store.set_wasi(system)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    module = wasmtime.Module.from_file(store.engine, "driver")
    linker.instantiate(store, module).exports(store)["_start"](store)
    return Path("out.bin").read_bytes()


COMPILERS = {
    "sanitized": ["gcc", "-O0", *SANITIZERS],
    "native": ["gcc", "-O2", "-march=native"],
    "without vectors": ["clang-19", "-O1", "-fgnuc-version=0"],
    "wasm": ["clang-19", "-O1", "--target=wasm32-wasi", "--sysroot=/usr"],
}


def through_c(model, frame, how="sanitized", extra=None):
    """The outputs, and with the `extra` INTERVAL or SET those of a coverage of 0.9."""
    names = model.export("m.c")
    Path("driver.c").write_text(DRIVER)
    flags = [*COMPILERS[how], *STRICT, *([f"-D{extra}"] if extra else [])]
    subprocess.run([*flags, "driver.c", "-lm", "-o", "driver"], check=True)
    numbers = np.array([as_numbers(frame[name]) for name in names["numbers"]])
    texts = frame[names["texts"]].astype(object).fillna("").to_numpy()
    given = b"".join(
        b"r" + own.tobytes() + b"".join(str(text).encode() + b"\0" for text in row)
        for own, row in zip(numbers.reshape(-1, len(frame)).T, texts, strict=True)
    )
    found = _run_wasm(given) if how == "wasm" else subprocess.check_output("./driver", input=given)
    return np.frombuffer(found).reshape(len(frame), 3, -1).transpose(1, 0, 2)


def c_library(name):
    library = Path(name).with_suffix(".so").resolve()
    subprocess.run(["gcc", *STRICT, "-shared", "-fPIC", name, "-lm", "-o", library], check=True)
    return ctypes.CDLL(str(library))


def onnx_answers(path, frame):
    """All the outputs of a model that takes columns."""
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    kinds = {"tensor(float)": np.float32, "tensor(double)": np.float64}
    feed = {
        port.name: as_numbers(frame[port.name]).astype(kinds[port.type])[:, None]
        if port.type in kinds
        else frame[port.name].astype(object).fillna("").to_numpy()[:, None]
        for port in session.get_inputs()
    }
    return session.run(None, feed)
