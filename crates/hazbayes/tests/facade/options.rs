use hazbayes::{BaselinePrior, Bounds, FitOptions, Power, PredictOptions, Settings, StepPrior};
use proptest::prelude::*;

use crate::saved::seeded;

#[test]
fn json_as_r_and_python_write_it_gives_typed_options() {
    let options = FitOptions::from_json(
        r#"{"gamma": "estimate", "cuts": 2.5, "chains": 2.0, "draws": 1e5, "seed": 18446744073709551615,
            "baseline.prior": "Gamma_Process(0.1, 2)", "step_prior": "fixed(0.5)", "warmup": null,
            "coef_bounds": {"age": [0, null], "dose[a=1]": ["-Inf", 3]}, "criteria": true,
            "reference": ["sex=male", "arm=a,b"], "ignore_case": ["sex", "arm"]}"#,
    )
    .unwrap();
    assert_eq!((options.gamma, options.cuts.unwrap().cuts()), (Power::Estimate, &[2.5][..]));
    let sampling = options.sampling;
    assert_eq!(
        (sampling.chains, sampling.draws, sampling.warmup, sampling.seed),
        (2, Some(100_000), None, u64::MAX)
    );
    assert_eq!(options.priors.baseline, BaselinePrior::GammaProcess { mean: 0.1, confidence: 2.0 });
    assert_eq!(options.priors.step, StepPrior::Fixed(0.5));
    let at_most = Bounds { lower: None, upper: Some(3.0) };
    assert_eq!(
        options.coefficient_bounds,
        [("age".into(), Bounds::at_least(0.0)), ("dose[a=1]".into(), at_most)]
    );
    assert_eq!(options.data.references[1], ("arm".into(), "a,b".into()));
    assert!(options.criteria && options.data.ignore_case == ["sex", "arm"]);
}

#[test]
fn an_unknown_option_is_refused_with_the_known_ones() {
    let message = PredictOptions::from_json(r#"{"time": 3}"#).unwrap_err().to_string();
    assert!(message.contains("no option `time`") && message.contains("times"), "{message}");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_value_is_taken_or_refused_by_name(
        index in 0..FitOptions::ALL.len(),
        value in "(gamma|normal|fixed|x=)?[-(),.0-9eé ]{0,12}",
    ) {
        let name = FitOptions::ALL[index].name;
        match FitOptions::default().with(name, &value) {
            Ok(options) => prop_assert!(options.validate().err().is_none_or(|error| error.is_bad_input())),
            Err(error) => prop_assert!(error.to_string().contains(name)),
        }
    }
}
