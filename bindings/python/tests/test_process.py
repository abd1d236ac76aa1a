"""A fit as a guest in the user's process: signals, threads and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

import hazbayes

# Hours of work, so a test that uses it ends only if the fit is stopped.
ENDLESS = {"draws": 1000, "thin": 1_000_000}

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes or fork")


@on_posix
def test_ctrl_c_stops_a_fit_and_leaves_python_usable(formula):
    script = f"""
import signal, hazbayes
signal.signal(signal.SIGINT, signal.default_int_handler)
data, news = hazbayes.example("channing"), iter(["started"])
def progress(done, planned):
    for word in news:
        print(word, flush=True)
try:
    hazbayes.fit(data, {formula!r}, progress=progress, **{ENDLESS})
except KeyboardInterrupt:
    print(hazbayes.fit(data, {formula!r}).converged)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as python:
        try:
            assert python.stdout.readline() == b"started\n"
            python.send_signal(signal.SIGINT)
            assert python.communicate(timeout=60)[0] == b"True\n"
        finally:
            python.kill()


@on_posix
def test_ctrl_c_stops_the_command(program, formula, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    command = subprocess.Popen(
        [program, "fit", pipe, "--formula", formula],
        # A test run in the background has SIGINT ignored, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    )
    # Opening the pipe returns once the command is reading it.
    with command, pipe.open("w"):
        command.send_signal(signal.SIGINT)
        assert command.wait(timeout=60) == -signal.SIGINT


def test_other_threads_run_during_a_fit(formula):
    script = f"""
import os, threading, hazbayes
data = hazbayes.example("channing")
threading.Timer(0.5, os._exit, [42]).start()
hazbayes.fit(data, {formula!r}, **{ENDLESS})
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode == 42


def test_an_exception_from_the_progress_function_stops_the_fit(channing, formula):
    with pytest.raises(ZeroDivisionError):
        hazbayes.fit(channing, formula, progress=lambda done, planned: done / 0, **ENDLESS)


@on_posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_fit_and_send_the_fit_back(fit, channing, formula):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = pool.apply_async(hazbayes.fit, (channing, formula)).get(timeout=60)
    assert theirs.summary().equals(fit.summary())
