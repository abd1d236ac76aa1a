"""What a fit offers."""

import doctest
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import arviz
import numpy as np
import pandas as pd
import polars as pl
import pytest

import hazbayes

pytestmark = pytest.mark.filterwarnings("ignore::hazbayes.NoteWarning")


def test_the_summary_agrees_with_the_cox_model(fit):
    summary = fit.summary()
    assert " ".join(summary.columns) == "mean sd lower upper rhat ess_bulk ess_tail mcse"
    # The partial likelihood gives 0.316, with a standard error of 0.173.
    assert summary.loc["sex[male]", "mean"] == pytest.approx(0.316, abs=0.05)
    assert summary.loc["sex[male]", "sd"] == pytest.approx(0.173, abs=0.02)
    assert (fit.converged, fit.gamma, len(fit.curves())) == (True, None, 0)


def test_a_short_run_warns(channing, formula):
    with pytest.warns(hazbayes.ConvergenceWarning, match="NOT CONVERGED"):
        assert not hazbayes.fit(channing, formula, draws=20).converged


def test_options_may_be_numpy_values(channing, formula):
    fit = hazbayes.fit(channing, formula, cuts=np.array([900, 1000.5]), seed=np.uint64(2**63))
    assert (fit.cuts, fit.to_dict()["model"]["seed"]) == ([900, 1000.5], 2**63)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"gamma": 2}, "gamma"), ({"gamma": np.nan}, "gamma"), ({"gama": 0}, "no option `gama`")],
)
def test_bad_options_are_value_errors(channing, formula, options, message):
    with pytest.raises(ValueError, match=message):
        hazbayes.fit(channing, formula, **options)


def test_predictions_keep_the_labels_of_their_rows(fit):
    people = pd.DataFrame({"sex": ["male", "female"]}, index=["Bob", "Ann"])
    with pytest.warns(hazbayes.NoteWarning, match="conditional on survival to 733"):
        survival = fit.predict(people, times=[900, 1000])
    assert list(survival.index) == ["Bob", "Bob", "Ann", "Ann"]
    assert (survival.loc["Bob", "mean"].to_numpy() < survival.loc["Ann", "mean"].to_numpy()).all()
    from_polars = fit.predict(pl.DataFrame({"sex": ["male", "female"]}), times=[900, 1000])
    assert from_polars.set_axis(survival.index).equals(survival)


def test_medians_and_averages_have_no_time_or_row(fit, channing):
    assert "time" not in fit.predict(channing[:2], type="median")
    contrast = {"set": {"sex": "male"}, "versus": {"sex": "female"}}
    difference = fit.predict(channing, times=1000, standardise=True, **contrast)
    assert len(difference) == 1
    assert difference["mean"][0] < 0


def test_an_unseen_level_is_named(fit):
    with pytest.raises(hazbayes.InputError, match='"other" is not a level'):
        fit.predict({"sex": ["other"]})


def test_saving_and_pickling_lose_only_the_data(fit, tmp_path):
    fit.save(tmp_path / "a.fit")
    for copy in (hazbayes.load(tmp_path / "a.fit"), pickle.loads(pickle.dumps(fit))):
        assert copy.draws().equals(fit.draws())
        assert (copy.plot(), copy.criteria) == (fit.plot(), fit.criteria)
        assert set(fit.plot_names) - set(copy.plot_names) == {"observed"}


def test_bad_files_raise(fit, tmp_path):
    path = tmp_path / "a.fit"
    with pytest.raises(FileNotFoundError):
        hazbayes.load(path)
    fit.save(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(hazbayes.InputError, match=r"a\.fit"):
        hazbayes.load(path)


def test_compare_ranks_fits_to_the_same_data(fit, channing, formula):
    flat = hazbayes.fit(channing, formula, intervals=1, criteria=True)
    ranked = hazbayes.compare(flat=flat, steps=fit)
    assert list(ranked.index) == ["steps", "flat"]
    gap = flat.criteria["elpd_loo"] - fit.criteria["elpd_loo"]
    assert ranked.loc["flat", "elpd_diff"] == pytest.approx(gap, abs=1e-3)
    assert hazbayes.compare({"flat": flat, "steps": fit}).equals(ranked)
    assert list(hazbayes.compare([flat, fit]).index) == ["fit 2", "fit 1"]
    with pytest.raises(hazbayes.InputError, match="different data"):
        hazbayes.compare(fit, hazbayes.fit(channing[1:], formula))


def test_compare_computes_criteria_while_it_has_the_data(fit, channing, formula):
    plain = hazbayes.fit(channing, formula)
    assert list(hazbayes.compare(fit, plain)["elpd_diff"]) == [0, 0]
    with pytest.raises(hazbayes.InputError, match="copy has no criteria"):
        hazbayes.compare(fit, copy=pickle.loads(pickle.dumps(plain)))


def test_arviz_finds_the_same_diagnostics(fit):
    draws, ours = fit.to_arviz(), fit.summary().loc["sex[male]"]
    for name, diagnostic in [("rhat", arviz.rhat), ("ess_bulk", arviz.ess)]:
        theirs = diagnostic(draws)["beta"].sel(term="sex[male]").item()
        assert theirs == pytest.approx(ours[name], rel=0.01)


@pytest.mark.filterwarnings("ignore::hazbayes.ConvergenceWarning")
def test_curves_and_strata_are_labelled(channing):
    channing = channing.assign(odd=channing.index % 2, third=channing.index % 3)
    formula = "Surv(entry, exit, death) ~ odd + dynamic(sex) + strata(third)"
    fit = hazbayes.fit(channing, formula, cuts=[1000], chains=2, draws=50)
    posterior, draws = fit.to_arviz().posterior, fit.draws()
    late = posterior["beta_t"].sel(curve="sex[male]", interval=2)
    assert late.sel(chain=1).to_numpy().tolist() == draws["beta[2,2]"][50:].tolist()
    assert fit.curves().loc[("sex[male]", 2), "mean"] == pytest.approx(late.mean().item())
    baseline = posterior["lambda"].sel(stratum="third=2", interval=1)
    assert baseline.to_numpy().ravel().tolist() == draws["lambda[3,1]"].tolist()


def test_plots_are_svg(fit, tmp_path):
    for name in fit.plot_names:
        assert ElementTree.fromstring(fit.plot(name)._repr_svg_()).tag.endswith("svg")
    fit.plot("survival", {"sex": ["male"]}, given=816).save(tmp_path / "men.svg")
    saved = (tmp_path / "men.svg").read_text(encoding="utf-8")
    assert re.findall(r"sex = \w+|from time \d+", saved) == ["sex = male", "from time 816"]
    with pytest.raises(hazbayes.InputError, match="needs gamma to be estimated"):
        fit.plot("gamma")
    with pytest.raises(hazbayes.InputError, match=r"must end in \.svg"):
        fit.plot().save(tmp_path / "men.png")


def test_the_notebook_display_keeps_markup_as_text(channing, formula):
    fit = hazbayes.fit(channing.replace({"male": "z<b>"}), formula)
    assert "sex[z<b>]" in repr(fit)
    assert "<td>sex[z&#60;b&#62;]</td>" in fit._repr_html_()


def test_the_documented_examples_run(tmp_path, monkeypatch):
    assert doctest.testmod(hazbayes) == (0, 3)
    package = Path(__file__).parents[1]
    monkeypatch.chdir(tmp_path)
    for page in (package / "README.md", package / "../../docs/python.md"):
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        exec("".join(blocks), {})  # noqa: S102
    assert (tmp_path / "survival.svg").exists()
