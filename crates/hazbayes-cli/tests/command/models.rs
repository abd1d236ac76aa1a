//! What `fit`, `compare` and `sweep` give for each kind of model.

use crate::support::{CHANNING, COSMESIS, Folder, assert_within, items, number};

#[test]
fn the_json_has_the_documented_fields() {
    let fit = Folder::new().json(&format!("{CHANNING} --cuts 900,1000 --criteria"));
    assert_eq!((number(&fit["rows"]), number(&fit["dropped_rows"])), (462.0, 0.0));
    assert_eq!((number(&fit["events"]), &fit["converged"]), (176.0, &true.into()));
    assert_eq!(fit["cuts"], serde_json::json!([900.0, 1000.0]));
    assert!(items(&fit["curves"]).is_empty() && fit.get("gamma").is_none());
    let male = &fit["coefficients"][0];
    assert_eq!(male["name"], "sex[male]");
    assert!(
        number(&male["lower"]) < number(&male["mean"])
            && number(&male["mean"]) < number(&male["upper"])
    );
    assert!(
        number(&male["rhat"]) <= 1.01
            && number(&male["ess_bulk"]).min(number(&male["ess_tail"])) >= 400.0
    );
    assert_within(number(&male["hazard_ratio"]["estimate"]), number(&male["mean"]).exp(), 1e-12);
    // With four well-informed parameters, all four criteria estimate the same thing.
    let criteria = &fit["criteria"];
    for (name, scale) in [("lpml", 1.0), ("waic", -0.5), ("dic", -0.5)] {
        assert_within(scale * number(&criteria[name]), number(&criteria["elpd_loo"]), 1.0);
    }
}

#[test]
fn a_curve_has_its_values_pieces_and_jumps() {
    let folder = Folder::new();
    let arguments = format!("{COSMESIS} --effects dynamic --cuts 10,20,30 --draws-csv draws.csv");
    let curve = &folder.json(&arguments)["curves"][0];
    let lengths = ["mean", "sd", "lower", "upper", "pieces", "jump_probability"]
        .map(|part| items(&curve[part]).len());
    assert_eq!(lengths, [4, 4, 4, 4, 4, 3]);
    assert_within(items(&curve["pieces"]).iter().map(number).sum(), 1.0, 1e-12);
    assert_eq!(curve["constant_probability"], curve["pieces"][0]);
    let draws = folder.read("draws.csv");
    let header = draws.lines().next().unwrap();
    assert!(
        header.contains(",\"beta[1,4]\",lambda[1],") && header.ends_with(",omega[1],pieces[1]")
    );
}

#[test]
fn the_draws_file_holds_what_the_summary_describes() {
    let folder = Folder::new();
    let options =
        "--cuts 900 --chains 2 --draws 2000 --baseline-prior 'gamma(1,10)' --draws-csv d.csv";
    let fit = folder.json(&format!("{CHANNING} {options}"));
    let text = folder.read("d.csv");
    let (header, body) = text.split_once('\n').unwrap();
    assert_eq!(header, ".chain,.iteration,.draw,beta[1],lambda[1],lambda[2]");
    let rows: Vec<Vec<f64>> = body
        .lines()
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect();
    assert_eq!((rows.len(), &rows[2000][..3]), (4000, &[2.0, 1.0, 2001.0][..]));
    let mean = rows.iter().map(|row| row[3]).sum::<f64>() / 4000.0;
    assert_within(mean, number(&fit["coefficients"][0]["mean"]), 1e-12);
}

#[test]
fn an_estimated_gamma_is_shown_beside_its_prior() {
    let folder = Folder::new();
    let fit = folder.json(&format!("{CHANNING} --gamma estimate"));
    for bins in ["prior_bins", "posterior_bins"] {
        assert_within(items(&fit["gamma"][bins]).iter().map(number).sum(), 1.0, 1e-9);
    }
    assert!(fit["notes"].to_string().contains("say little about gamma"));
    let effect = &fit["reference_effects"]["effects"][0];
    assert_eq!(
        [&effect["from"], &effect["to"], &effect["negative_draws"]].map(number),
        [0.0, 1.0, 0.0]
    );
    assert!(number(&effect["hazard_ratio"]["estimate"]) > 1.0);
    assert!(number(&effect["hazard_difference"]["estimate"]) > 0.0);
}

#[test]
fn explicit_priors_and_bounds_reach_the_model() {
    let priors = "--gamma 0.5 --intervals 4 --constraint all --baseline-prior 'gamma(0.5, 10)' \
                  --coef-prior 'normal(0,100)' --coef-bounds 'sex[male]=0.02,inf' \
                  --baseline-bounds 1e-4, --conditional-marginal 'sex[male]'";
    let folder = Folder::new();
    assert!(
        number(&folder.json(&format!("{CHANNING} {priors}"))["coefficients"][0]["lower"]) >= 0.02
    );
    let text = folder.text(&format!("{CHANNING} {priors}"));
    for part in [
        "gamma(shape 0.5, rate 10)",
        "SD 100",
        "sex[male] at least 0.02, baseline at least 0.0001",
        "normalised",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn a_level_with_no_events_is_fitted_with_a_note() {
    let folder = Folder::new();
    folder.write("channing.csv", folder.read("channing.csv") + &"800,900,0,other\n".repeat(5));
    assert!(folder.ending(0, CHANNING).1.contains("no events at sex[other], so the prior drives"));
}

#[test]
fn an_unconverged_fit_gives_its_results_and_says_so() {
    let folder = Folder::new();
    for draws in [1, 20] {
        let text = folder.ending(3, &format!("{CHANNING} --draws {draws} --out short.fit")).0;
        assert!(
            text.contains("sex[male]") && text.contains("NOT CONVERGED") && text.contains("100000")
        );
        assert!(
            folder.ending(3, "predict short.fit --set sex=male").1.contains("did not converge")
        );
    }
}

#[test]
fn compare_ranks_fits_to_the_same_data_only() {
    let folder = Folder::new();
    let fit = |terms: &str, out: &str| {
        folder
            .text(&format!("fit veteran.csv --formula 'Surv(time, status) ~ {terms}' --out {out}"))
    };
    fit("1", "none.fit");
    fit("karno", "karno.fit");
    let ranking = folder.json("compare none.fit karno.fit");
    let [best, other] = items(&ranking["models"]) else { panic!("{ranking}") };
    assert_eq!((&best["name"], number(&best["elpd_diff"])), (&"karno.fit".into(), 0.0));
    for (total, difference, error) in
        [("elpd_loo", "elpd_diff", "se_diff"), ("lpml", "lpml_diff", "lpml_se_diff")]
    {
        assert_within(
            number(&other[difference]),
            number(&other[total]) - number(&best[total]),
            1e-9,
        );
        assert!(
            number(&other[difference]) < -2.0 * number(&other[error])
                && number(&other[error]) > 1.0
        );
    }
    folder.write("veteran.csv", folder.read("veteran.csv").replacen("\n72,", "\n73,", 1));
    fit("karno", "edited.fit");
    folder.refuses("compare karno.fit edited.fit", "different data");
    folder.refuses("compare karno.fit", "at least two");
}

#[test]
fn a_sweep_is_the_separate_fits() {
    let folder = Folder::new();
    let sweep =
        folder.json(&(CHANNING.replacen("fit", "sweep", 1) + " --gamma 0,1 --intervals 2,5"));
    assert_eq!(
        sweep["names"],
        serde_json::json!(["gamma=0 K=2", "gamma=0 K=5", "gamma=1 K=2", "gamma=1 K=5"])
    );
    assert_eq!(
        sweep["fits"][2],
        folder.json(&format!("{CHANNING} --gamma 1 --intervals 2 --criteria"))
    );
    assert!(
        items(&sweep["models"])
            .is_sorted_by(|a, b| number(&a["elpd_loo"]) >= number(&b["elpd_loo"]))
    );
}
