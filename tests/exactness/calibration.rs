//! A small part of `cargo xtask calibrate`.

use hazbayes_data::Effect;
use hazbayes_models::{Power, Sampler};
use hazbayes_study::{Calibration, Family, Fault, Ranks, Scheme, Term};

/// The chance of a false alarm, shared among a combination's quantities.
const LEVEL: f64 = 0.001;

fn passes(family: Family, explicit_priors: bool, fault: Option<Fault>) -> bool {
    let calibration = Calibration {
        family,
        explicit_priors,
        scheme: Scheme::Mixed,
        sampler: Sampler::Auto,
        fault,
    };
    let (ranks, _) = calibration.run(200, 1, &()).unwrap();
    ranks.iter().map(Ranks::p_value).all(|p_value| p_value > LEVEL / ranks.len() as f64)
}

#[test]
fn ranks_are_uniform() {
    for family in [
        Family::BoxCox(Power::Fixed(0.5)),
        Family::BoxCox(Power::Estimate),
        Family::Curve(Effect::Dynamic),
    ] {
        assert!(passes(family, false, None) && passes(family, true, None), "{family:?}");
    }
}

#[test]
fn correlated_slopes_and_curves_beyond_proportional_hazards_are_calibrated() {
    assert!(passes(Family::With(Term::Slopes, Power::Fixed(0.0)), false, None));
    assert!(passes(Family::With(Term::Curve(Effect::Dynamic), Power::Fixed(0.5)), false, None));
}

#[test]
fn a_missing_jacobian_or_truncation_term_is_caught() {
    for fault in [Fault::NoJacobian, Fault::NoTruncation] {
        // At γ = 0 these hazards would be drawn exactly, with no Jacobian to miss.
        assert!(!passes(Family::BoxCox(Power::Fixed(0.5)), true, Some(fault)), "{fault:?}");
    }
}

#[test]
fn competing_causes_are_calibrated_only_when_sampled_together() {
    let family = Family::Competing(Effect::Dynamic);
    assert!(passes(family, true, None) && !passes(family, true, Some(Fault::NoRivals)));
}
