"""Checks, hypotheses, residuals, pooling and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hazbayes
from hazbayes.sklearn import SurvivalEstimator

pytestmark = pytest.mark.filterwarnings("ignore::hazbayes.NoteWarning")

FORMULA = "Surv(time, status) ~ karno + age"


@pytest.fixture(scope="module")
def veteran():
    data = hazbayes.example("veteran")
    return data.set_axis([f"p{row}" for row in data.index])


@pytest.fixture(scope="module")
def trial(veteran):
    return hazbayes.fit(veteran, FORMULA, criteria=True)


def test_checks_are_those_of_the_command(command, tmp_path, veteran, trial):
    trial.save(tmp_path / "a.fit")
    veteran[:90].to_csv(tmp_path / "new.csv")
    printed = command("check", "a.fit", "--data", "new.csv", "--times", "30,90", "--json")
    checks = trial.check(veteran[:90], times=[30, 90])
    assert checks.to_dict() == json.loads(printed)
    assert list(checks.brier.index) == [30, 90]
    assert "<svg" in checks.plots["calibration"].svg
    assert trial.check().constant_effect.loc["karno", "probability"] < 0.01


def test_residuals_keep_the_labels_of_the_rows_used(veteran):
    holed = veteran.assign(age=veteran["age"].mask(veteran.index == "p3"))
    fit, used = hazbayes.fit(holed, FORMULA), veteran.drop("p3")
    pd.testing.assert_series_equal(
        fit.residuals() + fit.fitted("expected"), used["status"].astype(float), check_names=False
    )
    linear = used[["karno", "age"]] @ fit.summary()["mean"]
    assert np.allclose(fit.fitted(), linear - linear.mean(), atol=0.03)


def test_summaries_and_hypotheses_follow_the_draws(trial):
    karno = trial.draws(named=True)["karno"]
    assert np.allclose(
        trial.summary(level=0.5).loc["karno", ["lower", "upper"]], karno.quantile([0.25, 0.75])
    )
    statements = ["karno < -0.03", "pmin(karno, age) > 0"]
    assert list(trial.hypothesis(*statements)["probability"]) == [(karno < -0.03).mean(), 0]
    assert trial.tidy(exponentiate=True)["estimate"][0] == pytest.approx(np.exp(karno.mean()))
    assert trial.glance().loc[0, "nevent"] == 128


def test_log_likelihoods_match_the_closed_form(veteran):
    fit = hazbayes.fit(veteran, "Surv(time, status) ~ karno", intervals=1, ties="exact")
    draws = fit.draws()
    hazards = draws[["lambda[1]"]].to_numpy() * np.exp(np.outer(draws["beta[1]"], veteran["karno"]))
    expected = veteran["status"].to_numpy() * np.log(hazards) - hazards * veteran["time"].to_numpy()
    assert np.allclose(fit.log_lik(), expected)


def test_paths_are_labelled_by_subject_and_have_draws(channing):
    rows = channing.assign(who=channing.index)
    fit = hazbayes.fit(rows, "Surv(entry, exit, death) ~ sex", id="who")
    path = pd.DataFrame({"who": "a", "entry": [0, 950], "sex": ["female", "male"]})
    found = fit.predict(path, id="who", times=1000)
    assert list(found.index) == ["a"]
    before = fit.predict_draws(set={"sex": "female"}, times=950).iloc[:, 3]
    after = fit.predict_draws(set={"sex": "male"}, given=950, times=1000).iloc[:, 3]
    assert np.allclose(fit.predict_draws(path, id="who", times=1000).iloc[:, 3], before * after)


def test_pooling_stacks_the_draws(veteran):
    imputed = [veteran.assign(age=np.roll(veteran["age"], step)) for step in range(3)]
    fits = [hazbayes.fit(data, FORMULA, draws=500) for data in imputed]
    pooled = hazbayes.pool(fits)
    stacked = pd.concat([fit.draws(named=True)["age"] for fit in fits])
    assert pooled.summary().loc["age", "sd"] == pytest.approx(stacked.std())
    assert np.array_equal(pooled.draws()["age"], stacked)
    options = {"standardise": True, "times": 100}
    each = [f.predict(data, **options)["mean"][0] for f, data in zip(fits, imputed, strict=True)]
    assert pooled.predict(imputed, **options)["mean"][0] == pytest.approx(np.mean(each))


def test_scikit_learn_cross_validates_and_searches(veteran):
    covariates, outcome = veteran[["karno", "age"]], veteran[["time", "status"]]
    scores = cross_val_score(SurvivalEstimator(), covariates, outcome, cv=3, error_score="raise")
    assert 0.6 < scores.mean() < 0.8
    assert np.allclose(cross_val_score(SurvivalEstimator(FORMULA), veteran, cv=3), scores)

    records = np.rec.fromarrays([veteran["status"] == 1, veteran["time"]], names="event,time")
    pipeline = make_pipeline(StandardScaler(), SurvivalEstimator())
    grid = {"survivalestimator__formula": ["x1", "x0"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(covariates, records)
    assert search.best_params_ == {"survivalestimator__formula": "x0"}
    assert np.corrcoef(search.predict(covariates), veteran["karno"])[0, 1] < -0.9
