"""Every way of holding a column gives the same fit, or an error that names the column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hazbayes


def in_polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.astype({"sex": object, "death": bool, "exit": "float32", "entry": "uint16"}),
        lambda d: d.astype({"sex": "category", "death": "boolean", "entry": object}),
        lambda d: d.convert_dtypes(),
        lambda d: d.astype(float, errors="ignore")[::-1].copy()[::-1],
        lambda d: d.assign(unused=[[1]] * len(d), missing=np.nan).rename(columns={"missing": 0}),
        lambda d: d.to_dict("list"),
        lambda d: d.assign(sex=d["sex"].str.encode("utf-8")),
        lambda d: in_polars(d).cast({"sex": pl.Binary}),
        in_polars,
        lambda d: in_polars(d).cast({"sex": pl.Categorical, "death": pl.Boolean}),
        lambda d: in_polars(d).cast({"sex": pl.Enum(["female", "male"]), "exit": pl.Float64}),
        lambda d: pl.concat([in_polars(d[:9]), in_polars(d[9:])], rechunk=False),
    ],
)
def test_the_type_of_a_column_does_not_matter(channing, formula, fit, convert):
    assert hazbayes.fit(convert(channing), formula).summary().equals(fit.summary())


@pytest.mark.parametrize(
    "convert",
    [
        lambda d, levels: d.astype({"sex": pd.CategoricalDtype(levels)}),
        lambda d, levels: in_polars(d).cast({"sex": pl.Enum(levels)}),
    ],
)
def test_the_first_category_in_use_is_the_reference(channing, formula, convert):
    summary = hazbayes.fit(convert(channing, ["unused", "male", "female"]), formula).summary()
    assert list(summary.index) == ["sex[female]"]
    assert summary.loc["sex[female]", "mean"] < 0


@pytest.mark.parametrize(
    "build",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"sex": "category", "death": "boolean"}),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"sex": pl.Categorical, "death": pl.Boolean}),
    ],
)
def test_rows_with_missing_values_are_dropped_with_a_warning(channing, formula, build):
    columns = channing.to_dict("list")
    columns["sex"][0] = columns["exit"][1] = columns["death"][2] = None
    with pytest.warns(hazbayes.NoteWarning, match="Dropped 1 row") as caught:
        fit = hazbayes.fit(build(columns), formula)
    assert [warning.filename for warning in caught] == [__file__] * 3
    assert fit.summary().equals(hazbayes.fit(channing[3:], formula).summary())


def test_a_missing_right_end_is_censoring():
    cosmesis = hazbayes.example("cosmesis")
    read = hazbayes.fit(cosmesis, cosmesis.attrs["formula"]).to_dict()
    assert (read["dropped_rows"], read["events"]) == (0, np.isfinite(cosmesis["right"]).sum())


def test_numbers_as_categories_can_be_predicted_for_as_numbers(channing):
    channing["group"] = pd.Categorical(np.where(channing["sex"] == "male", 2.0, 1.0))
    fit = hazbayes.fit(channing, "Surv(entry, exit, death) ~ group")
    assert list(fit.summary().index) == ["group[2]"]
    hazards = fit.predict({"group": [1, 2]}, type="hazard", times=900)["mean"]
    assert hazards[0] < hazards[1]


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda d: d.assign(exit=pd.to_datetime(d["exit"], unit="D")), "`exit`.*dates"),
        (lambda d: d.assign(sex=[[1]] * len(d)), "`sex` holds neither"),
        (lambda d: in_polars(d).cast({"exit": pl.Date}), "`exit`.*dates"),
        (lambda d: in_polars(d).with_columns(sex=pl.lit([1])), "`sex` holds neither"),
        (lambda d: pd.concat([d, d["sex"]], axis=1), "both named `sex`"),
        (lambda d: d.assign(death=d["death"] + 1), "death == 2"),
        (lambda d: d[:0], "no rows"),
    ],
)
def test_unusable_columns_are_named(channing, formula, convert, message):
    with pytest.raises(hazbayes.InputError, match=message):
        hazbayes.fit(convert(channing), formula)


def test_only_frames_are_data(formula):
    with pytest.raises(TypeError, match="DataFrame, or a dict of columns, not str"):
        hazbayes.fit("channing.csv", formula)


def dated(channing, convert):
    born = pd.Timestamp("1969-03-01") + pd.to_timedelta(channing.index, unit="D")
    left = born + pd.to_timedelta(channing["exit"].to_numpy(), unit="D")
    return channing.assign(born=convert(pd.Series(born)), left=convert(pd.Series(left)))


@pytest.mark.parametrize(
    "build",
    [
        lambda d: dated(d, lambda x: x),
        lambda d: dated(d, lambda x: x.dt.as_unit("s").dt.tz_localize("Etc/GMT+5")),
        lambda d: dated(d, lambda x: x.dt.date),
        lambda d: dated(d, lambda x: x.dt.strftime("%d/%m/%Y")),
        lambda d: in_polars(dated(d, lambda x: x.dt.date)),
        lambda d: in_polars(dated(d, lambda x: x.dt.date)).cast({"left": pl.Datetime("ns")}),
    ],
)
def test_a_difference_of_dates_is_in_days(channing, fit, build):
    with pytest.warns(hazbayes.NoteWarning, match="in days"):
        found = hazbayes.fit(build(channing), "Surv(entry, left - born, death) ~ sex")
    assert np.allclose(found.summary(), fit.summary())


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.assign(exit=pd.to_timedelta(d["exit"], unit="D")),
        lambda d: d.assign(exit=pd.to_timedelta(24 * d["exit"], unit="h").astype(object)),
        lambda d: in_polars(d).with_columns(exit=pl.duration(days="exit", time_unit="ms")),
    ],
)
def test_durations_are_days(channing, formula, fit, convert):
    with pytest.warns(hazbayes.NoteWarning, match="`exit`.*in days"):
        assert hazbayes.fit(convert(channing), formula).summary().equals(fit.summary())


@pytest.mark.parametrize("build", [pd.DataFrame, in_polars])
def test_long_ids_stay_distinct(channing, formula, build):
    channing["id"] = 2**60 + channing.index
    found = hazbayes.fit(build(channing), formula, id="id")
    assert found.to_dict()["data"]["subjects"] == len(channing)


def test_a_subset_is_the_same_as_fewer_rows(channing):
    formula = "Surv(entry, exit, death) ~ I(entry / 120)"
    with pytest.warns(hazbayes.NoteWarning, match="leaves out"):
        found = hazbayes.fit(channing, formula, subset="sex == 'female'")
    fewer = hazbayes.fit(channing[channing["sex"] == "female"], formula)
    assert found.summary().equals(fewer.summary())


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("exit, alive", "alive == 0"),
        ("at_death, death", "coalesce"),
        ("exit, sex != 'mael'", "never"),
    ],
)
def test_likely_misreadings_are_refused(channing, response, message):
    channing["alive"] = 1 - channing["death"]
    channing["at_death"] = channing["exit"].where(channing["death"] == 1)
    with pytest.raises(hazbayes.InputError, match=message):
        hazbayes.fit(channing, f"Surv({response}) ~ 1")


def test_a_remedy_names_the_option_as_a_keyword():
    rows = {"entry": [0, 0, 5, 0], "exit": [1, 2, 3, 4], "event": [1, 0, 1, 1]}
    with pytest.raises(hazbayes.InputError, match="pass drop_invalid=True"):
        hazbayes.fit(rows, "Surv(entry, exit, event) ~ 1")
