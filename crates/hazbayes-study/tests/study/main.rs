//! Simulators against closed forms, and studies against themselves however they are run.

mod causes;
mod folder;
mod simulate;

use hazbayes::with_threads;
use hazbayes_study::{Design, Study};

const SMALL: &str = r#"
    replications = 6
    sample_sizes = [40, 60]
    baseline = 0.5
    end = 4
    covariates = [{ name = "treated arm", distribution = { bernoulli = 0.5 }, effect = -0.7 }]
    models = [{ name = "plain", criteria = true }, { name = "changing", effects = "dynamic", criteria = true }]
"#;

fn study(design: &str) -> Result<Study, hazbayes::Error> {
    Study::new(Design::from_toml(design)?)
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let [one, three] =
        [1, 3].map(|threads| with_threads(Some(threads), || study(SMALL)?.run(&())).unwrap());
    assert_eq!(one, three);
    assert_eq!((one.cells[0].coefficients.len(), one.cells[1].curves.len()), (1, 1));
    assert!(
        (one.cells[0].wins.unwrap().value + one.cells[1].wins.unwrap().value - 1.0).abs() < 1e-12
    );
}

#[test]
fn failed_and_unconverged_fits_are_counted_and_shown() {
    // With four subjects the covariate is often constant, and twenty draws never converge.
    let design = SMALL
        .replace("[40, 60]", "[4]")
        .replace("= 6", "= 40")
        .replace("criteria = true", "draws = 20");
    let results = study(&design).unwrap().run(&()).unwrap();
    let cell = &results.cells[0];
    assert!(cell.failed > 0 && cell.failed + cell.unconverged == 40);
    assert!(
        results.notes[0]
            .starts_with(&format!("{} of 40 fits of `plain` at n = 4 failed", cell.failed))
    );
    assert!(results.notes[1].contains("did not converge"));
}

#[test]
fn a_bad_design_is_refused_with_its_cause() {
    let faults = [
        ("end = 4", "ned = 4", "unknown field `ned`"),
        ("baseline = 0.5", "baseline = -0.5", "never negative"),
        ("baseline = 0.5", "baseline = { cuts = [1], values = [1] }", "one more value"),
        ("baseline = 0.5", "baseline = { shape = 2 }", "{ scale, power }"),
        ("bernoulli = 0.5", "bernoulli = 5", "impossible parameters"),
        ("end = 4", "gamma = 1", "negative hazard"),
        ("end = 4", "entry = { fixed = 1000 }", "almost nobody enters"),
        ("end = 4", "end = 0.1\ncensoring = { share = 0.2 }", "end alone censors"),
        ("baseline = 0.5\n    end = 4", "baseline = 0", "never ends"),
        ("replications = 6", "replications = 1000000000", "at most"),
        ("effects = \"dynamic\"", "efects = \"dynamic\"", "no option `efects`"),
        ("effects = \"dynamic\"", "terms = \"age\"", "no covariate `age`"),
    ];
    for (from, to, cause) in faults {
        let message = study(&SMALL.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(cause), "{to}: {message}");
    }
}
