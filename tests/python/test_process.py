"""The package as a guest in a process: signals, threads, forks and other libraries."""

import doctest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import rankstream
import rankstream.sklearn

# None of these would end within the fixture's patience.
ENDLESS = {
    "train": "rankstream.train(x, y, epochs=10**9)",
    "one huge step": "rankstream.train(np.tile(x, (9000, 1)), np.tile(y, 9000), optimizer='gd', "
    "hidden=[4000] * 3)",
    "decompose": "rankstream.decompose(random.random((150, 150, 150)), 100, restarts=10**5)",
    "solve": "rankstream.solve(rankstream.gradient_step(rankstream.least_squares(x, y), "
    "step=1e-12), anderson=0, max_iterations=10**9)",
    "a float64 network": "rankstream.Network([(np.ones((3000, n)), np.ones(3000), 'tanh') for n in "
    "(8, *[3000] * 6)] + [(np.ones((1, 3000)), [0])])(np.tile(x, (9000, 1)))",
    "estimator": "StreamedMLPClassifier(max_iter=10**9, n_iter_no_change=np.inf).fit(x, y)",
}


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_call(python, call):
    said = python(
        f"""
        import os, signal, threading, numpy as np, rankstream
        from rankstream.sklearn import StreamedMLPClassifier
        random = np.random.default_rng(0)
        x, y = random.random((200, 8)), np.arange(200) % 3
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()  # It needs the GIL.
        try:
            {ENDLESS[call]}
        except KeyboardInterrupt:
            print(rankstream.train(x, y, epochs=1).stop)
        """
    )
    assert said == "finished"


def test_ctrl_c_saves_the_checkpoint(blobs, run):
    def interrupt(now):
        if now.done == 25:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rankstream.train(*blobs, checkpoint="run", progress=interrupt)
    assert run.json("inspect", "run")["counters"]["step"] == 25


@pytest.mark.parametrize(
    "call",
    [
        "rankstream.decompose(x, 2, max_iterations=9)",
        "rankstream.train('t.feather', epochs=1)",
        "rankstream.train('t.parquet', epochs=1)",
        "rankstream.decompose(x, 9, restarts=10**5, progress=lambda _: time.sleep(1e-3))",
        "rankstream.solve(lambda v: (time.sleep(1e-3), v + 1)[1], [0.0], anderson=0)",
    ],
)
def test_python_can_exit_during_a_daemons_call(python, call):
    rows = pd.DataFrame(np.random.default_rng(0).random((50, 200))).rename(columns=str)
    rows.to_feather("t.feather")
    rows.to_parquet("t.parquet", row_group_size=5)
    script = f"""
        import threading, time, numpy as np, rankstream
        x = np.random.default_rng(0).random((9, 9, 9))
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        def work():
            while True:
                {call}
        threading.Thread(target=work, daemon=True).start()
        np.slow = Slow()
        time.sleep(0.3)
        print("done")
        """
    assert python(script) == "done"


def work(seed):
    x = np.random.default_rng(seed).normal(size=(400, 200))
    network = rankstream.train(x, x[:, 0] > 0, rank=8, epochs=4, batch_size=200, threads=2)
    cp = rankstream.decompose(x.reshape(40, 50, 40), 2, max_iterations=5, threads=2)
    proof = rankstream.approximate(f"sin({seed + 1}*x)", {"x": (0, 1)}, tolerance=1e-3)
    return network.loss, cp.error, proof.error


def test_several_threads_get_the_same_results():
    alone = [work(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == alone


def test_joblib_and_fork(python):
    said = python(
        """
        import multiprocessing, joblib, numpy as np, rankstream
        x = np.random.default_rng(0).normal(size=(2000, 200))
        def loss(seed):
            return rankstream.train(x, x[:, 0] > 0, rank=8, epochs=2, seed=seed, threads=2).loss
        alone = [loss(seed) for seed in range(3)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(loss, range(3)) == alone)
        print(joblib.Parallel(2)(joblib.delayed(loss)(seed) for seed in range(3)) == alone)
        """
    )
    assert said.split() == ["True", "True"]


def test_it_works_beside_pytorch_in_either_order(python):
    script = """
        import {}, numpy as np
        x = np.random.default_rng(0).normal(size=(30, 40, 50))
        before = torch.get_num_threads()
        values = torch.linalg.svdvals(torch.from_numpy(x[:, :, 0]))
        print(rankstream.ulra(x).errors[0], rankstream.decompose(x, 2, max_iterations=9).error)
        assert torch.equal(values, torch.linalg.svdvals(torch.from_numpy(x[:, :, 0])))
        assert torch.get_num_threads() == before
        """
    x = np.random.default_rng(0).normal(size=(30, 40, 50))
    alone = f"{rankstream.ulra(x).errors[0]} {rankstream.decompose(x, 2, max_iterations=9).error}"
    assert python(script.format("torch, rankstream")) == alone
    assert python(script.format("rankstream, torch")) == alone


def test_importing_needs_numpy_alone(python):
    loaded = python("import sys, rankstream; print(*sys.modules)").split()
    assert not {"sklearn", "scipy", "matplotlib", "pandas", "torch"} & set(loaded)


def public_objects():
    for package in rankstream, rankstream.sklearn:
        for name in package.__all__:
            yield pytest.param(getattr(package, name), id=name)


@pytest.mark.parametrize("public", list(public_objects()))
def test_docstrings_and_their_examples(public):
    assert public.__doc__
    assert ">>>" in public.__doc__ or isinstance(public, type)
    names = {**vars(rankstream), **vars(rankstream.sklearn)}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
