//! Competing causes.

use hazbayes_mcmc::stream;
use hazbayes_study::{Design, Simulator};

use crate::study;

/// At `x = 1` the hazards are 2t and t, so two thirds of the events are of cause 1.
const DESIGN: &str = r#"
    replications = 12
    sample_sizes = [300]
    baseline = { scale = 2, power = 1 }
    end = 1
    incidence = { times = [0.8], at = { x = 1 } }
    covariates = [{ name = "x", distribution = { bernoulli = 0.5 }, effect = 0 }]
    competing = [{ baseline = { scale = 0.36787944117, power = 1 }, effects = { x = 1 } }]
"#;

fn incidence(cause: usize, time: f64) -> f64 {
    [2.0, 1.0][cause - 1] / 3.0 * (1.0 - (-1.5 * time * time).exp())
}

#[test]
fn simulated_causes_have_their_closed_form_incidence() {
    let design = Design::from_toml(&DESIGN.replace("bernoulli = 0.5", "fixed = 1")).unwrap();
    let cohort = Simulator::new(design).unwrap().simulate(20_000, &mut stream(1, &[])).unwrap();
    let (name, causes) = &cohort.covariates[1];
    assert_eq!(name, "cause");
    for (cause, time) in [(1, 0.5), (2, 0.5), (1, 1.0), (2, 1.0)] {
        let rows = cohort.observations.iter().zip(causes);
        let struck = rows.filter(|(row, own)| **own == cause as f64 && row.right() <= time);
        let (share, expected) = (struck.count() as f64 / 20_000.0, incidence(cause, time));
        assert!((share - expected).abs() < 4.0 * (expected * (1.0 - expected) / 20_000.0).sqrt());
    }
}

#[test]
fn a_study_judges_each_causes_effects_and_incidence() {
    let visits = DESIGN.replace("end = 1", "end = 1\nvisits = { gap = { uniform = [0.1, 0.4] } }");
    for design in [DESIGN, &visits] {
        let cell = study(design).unwrap().run(&()).unwrap().cells.remove(0);
        let names = ["x", "cause 2: x", "cause 1: incidence at 0.8", "cause 2: incidence at 0.8"];
        let truths = [0.0, 1.0, incidence(1, 0.8), incidence(2, 0.8)];
        assert_eq!((cell.failed, cell.coefficients.len()), (0, 4));
        for (found, (name, truth)) in cell.coefficients.iter().zip(names.into_iter().zip(truths)) {
            assert!(found.name == name && (found.truth - truth).abs() < 1e-6, "{found:?}");
            assert!(found.bias.value.abs() < 4.0 * found.see.value / 12f64.sqrt(), "{found:?}");
        }
    }
}

#[test]
fn a_bad_cause_is_refused() {
    let faults = [
        ("effects = { x", "effects = { y", "no covariate `y`"),
        ("0.36787944117", "-1", "cause 2: `baseline`"),
        ("[0.8]", "[-1]", "positive times"),
    ];
    for (from, to, cause) in faults {
        let message = study(&DESIGN.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(cause), "{to}: {message}");
    }
}
