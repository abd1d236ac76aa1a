"""Competing risks and multi-state models."""

import pickle

import numpy as np
import pandas as pd
import pytest

import hazbayes

FORMULA = 'Surv(start, stop, state, type="mstate") ~ arm + age'
pytestmark = pytest.mark.filterwarnings("ignore::hazbayes.NoteWarning")


@pytest.fixture(scope="module")
def remission() -> pd.DataFrame:
    data = hazbayes.example("remission")
    names = data["state"].replace("0", "none")
    return data.assign(state=pd.Categorical(names, ["none", "relapse", "death"]))


@pytest.fixture(scope="module")
def fit(remission: pd.DataFrame) -> hazbayes.Fit:
    own = {"relapse": {"terms": ". - age"}, "relapse -> death": {"coef_bounds": {"age": (0, 1)}}}
    return hazbayes.fit(remission, FORMULA, id="id", intervals=3, transition=own)


def test_a_categorical_gives_the_states_and_their_order(fit):
    assert fit.states == ["(start)", "relapse", "death"]
    assert fit.transitions["count"].tolist() == [185, 82, 127]
    assert fit.summary().index[:2].tolist() == [
        "(start) -> relapse: arm[drug]",
        "(start) -> death: arm[drug]",
    ]
    draws = fit.draws(named=True)
    assert draws["relapse -> death: age"].min() >= 0
    assert len(draws) == fit.glance()["draws"][0]
    assert repr(fit).startswith("Multi-state model")


def test_predictions_have_a_row_for_each_state(fit, remission):
    people = remission.iloc[[0, 2]].set_axis(["a", "b"])
    table = fit.predict(people, times=[1, 4])
    assert table.index.tolist() == ["a"] * 6 + ["b"] * 6
    np.testing.assert_allclose(table.groupby([table.index, "time"])["mean"].sum(), 1)
    later = fit.predict(people, from_="relapse", given=2, times=5, type="time-in-state")
    np.testing.assert_allclose(later["mean"].iloc[:3].sum(), 3)
    assert later["mean"].iloc[0] == 0
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(copy.predict(people, times=[1, 4]), table)
    with pytest.raises(hazbayes.InputError, match="is not a risk"):
        fit.predict(people, type="survival")


def test_checks_plots_and_comparisons_take_it(fit, remission):
    checks = fit.check(times=3)
    assert checks.calibration["state"].tolist() == fit.states
    assert (checks.calibration["predicted"] - checks.calibration["observed"]).abs().max() < 0.05
    assert len(fit.residuals()) == 400 + 400 + 185
    assert fit.plot().name == "states"
    assert "Aalen-Johansen" in fit.plot("observed").caption
    without = hazbayes.fit(remission, FORMULA.replace(" + age", ""), id="id", intervals=3)
    assert hazbayes.compare(age=fit, without=without).index[0] == "age"
    assert hazbayes.pool([fit, fit]).summary().index.equals(fit.summary().index)
