"""Group terms, smooths, sampling weights and priors by name."""

import pandas as pd
import pytest

import hazbayes

pytestmark = pytest.mark.filterwarnings("ignore::hazbayes.NoteWarning")


@pytest.fixture(scope="module")
def trial():
    formula = "Surv(months, died) ~ arm + s(age) + (1 + arm | centre)"
    prior = {"sd(centre)": "half_normal(1)"}
    return hazbayes.fit(hazbayes.example("centres"), formula, prior=prior)


def test_groups_and_smooths_come_as_frames(trial):
    draws = trial.draws()
    assert list(trial.groups().index) == [("centre", "1"), ("centre", "arm[drug]")]
    assert trial.groups()["mean"].iloc[1] == pytest.approx(draws["sd[2]"].mean())
    effect = trial.group_effects().loc[("centre", "1", "D"), "mean"]
    assert effect == pytest.approx(draws["b[1,4]"].mean())
    assert trial.smooths().loc["age"].index.is_monotonic_increasing
    assert "half_normal(SD 1)" in repr(trial)


def test_predictions_use_known_levels_and_average_over_the_rest(trial):
    new = pd.DataFrame({"arm": "control", "age": 60, "centre": ["D", "elsewhere", "E"]})
    survival = trial.predict(new, times=24)["mean"]
    assert survival.is_monotonic_decreasing
    without = trial.predict(new[["arm", "age"]], times=24)["mean"]
    assert without[0] == pytest.approx(survival[1], rel=1e-12)


def test_arviz_labels_levels_and_correlations(trial):
    posterior, draws = trial.to_arviz().posterior, trial.draws()
    level = posterior["b"].sel(level="arm[drug] | centre[B]")
    assert float(level.mean()) == pytest.approx(draws["b[2,2]"].mean())
    assert list(posterior["pair"].values) == ["1, arm[drug] | centre"]


def test_sampling_weights_are_relative():
    data = hazbayes.example("veteran")
    sds = [
        hazbayes.fit(
            data.assign(w=scale * data.age), "Surv(time, status) ~ karno", sampling_weights="w"
        )
        .summary()
        .loc["karno", "sd"]
        for scale in (1, 1024)
    ]
    assert sds[0] == sds[1]
