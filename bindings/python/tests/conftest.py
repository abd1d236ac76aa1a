"""Data, fits and the installed command, for every test."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

import hazbayes


@pytest.fixture
def channing():
    return hazbayes.example("channing")


@pytest.fixture(scope="session")
def formula():
    return "Surv(entry, exit, death) ~ sex"


@pytest.fixture(scope="session")
def fit(formula):
    return hazbayes.fit(hazbayes.example("channing"), formula, criteria=True)


@pytest.fixture(scope="session")
def program():
    return Path(sysconfig.get_path("scripts")) / "hazbayes"


@pytest.fixture
def command(program, tmp_path, channing):
    """Runs the command in a folder that holds `channing.csv`, and gives what it prints."""
    channing.to_csv(tmp_path / "channing.csv", index=False)

    def run(*arguments, status=0):
        done = subprocess.run(
            [program, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run
