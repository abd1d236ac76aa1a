"""The package and the command give the same numbers, and read each other's fits."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import hazbayes
from hazbayes import _native

pytestmark = pytest.mark.filterwarnings("ignore::hazbayes.NoteWarning")


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"gamma": 0.5, "intervals": 5, "seed": 7}, "--gamma 0.5 --intervals 5 --seed 7"),
        ({"gamma": "estimate", "criteria": True}, "--gamma estimate --criteria"),
        ({"effects": "dynamic", "cuts": [900, 1000]}, "--effects dynamic --cuts 900,1000"),
        ({"coef_bounds": {"sex[male]": (0, float("inf"))}}, "--coef-bounds sex[male]=0,inf"),
    ],
)
def test_summary_and_draws_are_the_same(command, tmp_path, channing, formula, options, flags):
    output = ["--json", "--draws-csv", "draws.csv"]
    printed = command("fit", "channing.csv", "--formula", formula, *output, *flags.split())
    fit = hazbayes.fit(channing, formula, threads=1, **options)
    assert fit.to_dict() == json.loads(printed)
    draws = pd.read_csv(tmp_path / "draws.csv", dtype=object).astype(float)
    pd.testing.assert_frame_equal(fit.draws(), draws, check_exact=True, check_dtype=False)


def test_the_command_predicts_from_a_fit_saved_here(command, tmp_path, fit):
    fit.save(tmp_path / "python.fit")
    printed = command("predict", "python.fit", "--set", "sex=male", "--times", "900,1000", "--json")
    theirs = pd.DataFrame(json.loads(printed)["predictions"]).drop(columns="row")
    ours = fit.predict(set={"sex": "male"}, times=[900, 1000])
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_a_fit_and_report_from_the_command_are_those_made_here(command, tmp_path, fit, formula):
    command("fit", "channing.csv", "--formula", formula, "--out", "a.fit", "--report", "a.html")
    assert hazbayes.load(tmp_path / "a.fit").to_dict() == fit.to_dict()
    fit.report(tmp_path / "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_an_error_has_the_same_words(command, channing):
    misspelt = "Surv(entry, exit, death) ~ sx"
    told = command("fit", "channing.csv", "--formula", misspelt, status=2)
    with pytest.raises(hazbayes.InputError, match="nearest name is `sex`") as raised:
        hazbayes.fit(channing, misspelt)
    assert str(raised.value).replace("the data frame", "channing.csv") in told


def test_every_option_of_the_command_is_typed():
    typed = [hazbayes.FitOptions, hazbayes.PredictOptions, hazbayes.CheckOptions]
    for options, names in zip(typed, _native.option_names(), strict=True):
        typed_names = {name.removesuffix("_") for name in options.__annotations__}
        assert typed_names == {name.replace("-", "_") for name in names}


def test_the_command_does_not_wait_for_pandas():
    script = "import sys, hazbayes.__main__; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
