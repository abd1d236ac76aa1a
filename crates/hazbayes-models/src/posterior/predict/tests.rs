use hazbayes_data::Grid;
use hazbayes_mcmc::{Draws, normal, stream};

use super::*;
use crate::posterior::synthetic::{
    assert_close, data, grouped_data, posterior, posterior_of, specs,
};
use crate::{ModelSpec, Parameter, Power, Structure};

const GIVEN: f64 = 0.1;
const TIMES: [f64; 4] = [0.1, 0.5, 2.7, 40.0];
const QUANTITIES: [Quantity; 4] =
    [Quantity::Survival, Quantity::Hazard, Quantity::CumulativeHazard, Quantity::Rmst];

/// The second changes covariates before the start, within an interval, and on a cut.
fn population() -> [Profile; 2] {
    let at = |time, z, stratum| (time, Profile::new(vec![2000.0 + 0.3 * z, 1.0], stratum));
    let changes = vec![at(0.05, 2.0, 1), at(0.7, -4.0, 1), at(1.5, 9.0, 0)];
    let heavy = Profile { weight: 3.0, changes, ..Profile::new(vec![1999.0, 0.0], 1) };
    [Profile::new(vec![2000.5, 1.0], 0), heavy]
}

/// A population's quantity in one draw, from the closed forms for a piecewise constant hazard.
fn plain(
    posterior: &Posterior,
    draw: usize,
    all: &[Profile],
    quantity: Quantity,
    time: f64,
) -> f64 {
    let grid = &posterior.structure().grid;
    let [mut survival, mut density, mut area] = [0.0; 3];
    for profile in all {
        let hazard = |at: f64| {
            let changed = profile.changes.iter().rfind(|(start, _)| *start < at);
            let now = changed.map_or(profile, |(_, later)| later);
            posterior.log_hazard_of(draw, now, grid.interval_of(at)).exp()
        };
        let mut ends: Vec<f64> = profile.changes.iter().map(|(start, _)| *start).collect();
        ends.extend(grid.cuts());
        ends.retain(|&end| GIVEN < end && end < time);
        ends.extend([GIVEN, time]);
        ends.sort_by(f64::total_cmp);
        let mut alive = profile.weight / all.iter().map(|p| p.weight).sum::<f64>();
        for piece in ends.windows(2) {
            let kept = (-hazard(piece[1]) * (piece[1] - piece[0])).exp();
            area += alive * (1.0 - kept) / hazard(piece[1]);
            alive *= kept;
        }
        survival += alive;
        density += alive * hazard(time);
    }
    match quantity {
        Quantity::Probability | Quantity::TimeInState => unreachable!(),
        Quantity::Survival | Quantity::Median => survival,
        Quantity::Hazard => density / survival,
        Quantity::CumulativeHazard => -survival.ln(),
        Quantity::Rmst => area,
    }
}

fn assert_summarises(estimate: &Estimate, mut values: Vec<f64>, by_median: bool) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    assert_close(estimate.centre, if by_median { quantile(&mut values, 0.5) } else { mean });
    assert_close(estimate.lower, quantile(&mut values, 0.025));
    assert_close(estimate.upper, quantile(&mut values, 0.975));
    assert_eq!(estimate.negative_draws, 0);
}

#[test]
fn subjects_and_populations_match_closed_forms() {
    let both = population();
    for posterior in specs().into_iter().map(|spec| posterior(spec, 0.03)) {
        for (quantity, who) in
            QUANTITIES.into_iter().flat_map(|q| [(q, &both[..1]), (q, &both[1..]), (q, &both[..])])
        {
            let predictor = Predictor::new(&posterior, quantity, &TIMES, Some(GIVEN)).unwrap();
            for (estimate, time) in predictor.predict(who, &()).unwrap().iter().zip(TIMES) {
                let values = (0..203).map(|draw| plain(&posterior, draw, who, quantity, time));
                assert_summarises(estimate, values.collect(), false);
                assert_eq!(estimate.extrapolated, time == 40.0);
            }
        }
    }
}

#[test]
fn medians_are_where_survival_is_a_half() {
    let both = population();
    for posterior in specs().into_iter().map(|spec| posterior(spec, 0.03)) {
        let predictor = Predictor::new(&posterior, Quantity::Median, &[], Some(GIVEN)).unwrap();
        for who in [&both[..1], &both[1..], &both[..]] {
            let bisect = |draw| {
                (1..45).fold(GIVEN, |time, step| {
                    let later = time + 16.0 * 0.5f64.powi(step);
                    let alive = plain(&posterior, draw, who, Quantity::Survival, later);
                    if alive > 0.5 { later } else { time }
                })
            };
            let estimate = predictor.predict(who, &()).unwrap()[0];
            assert_summarises(&estimate, (0..203).map(bisect).collect(), true);
        }
    }
}

#[test]
fn contrasts_are_taken_draw_by_draw() {
    let (posterior, both) = (posterior(ModelSpec::default(), 0.03), population());
    let predictor = Predictor::new(&posterior, Quantity::Rmst, &[2.0], Some(GIVEN)).unwrap();
    let sides = [&both[..1], &both[1..]];
    let pairs =
        (0..203).map(|draw| sides.map(|who| plain(&posterior, draw, who, Quantity::Rmst, 2.0)));
    let contrast = |contrast| predictor.contrast(contrast, sides, &()).unwrap()[0];
    let differences = pairs.clone().map(|[a, b]| a - b).collect();
    assert_summarises(&contrast(Contrast::Difference), differences, false);
    assert_summarises(&contrast(Contrast::Ratio), pairs.map(|[a, b]| a / b).collect(), true);
}

#[test]
fn negative_hazards_are_floored_and_counted() {
    for gamma in [0.3, 1.0] {
        let spec = ModelSpec { gamma: Power::Fixed(gamma), ..Default::default() };
        let (posterior, z) = (posterior(spec, 0.03), vec![1980.0, 0.0]);
        let negative =
            |draw: &usize| (0..7).any(|k| posterior.log_hazard_at(*draw, &z, 0, k).is_nan());
        let (expected, far) = ((0..203).filter(negative).count(), [Profile::new(z.clone(), 0)]);
        let predict = |quantity| {
            Predictor::new(&posterior, quantity, &TIMES, None).unwrap().predict(&far, &()).unwrap()
        };
        let curve = predict(Quantity::Survival);
        assert!(expected > 0 && curve[3].negative_draws == expected);
        assert!(curve[0].upper <= 1.0 && curve.is_sorted_by(|a, b| a.centre >= b.centre));
        assert!((39.0..=40.0).contains(&predict(Quantity::Rmst)[3].upper));
        assert_eq!(predict(Quantity::Median)[0].centre, f64::INFINITY);
    }
}

#[test]
fn impossible_requests_are_refused() {
    let posterior = posterior(ModelSpec::default(), 0.03);
    let new = |times: &[f64], given| Predictor::new(&posterior, Quantity::Survival, times, given);
    for times in [&[][..], &[f64::NAN], &[-1.0], &[2.0, 1.0], &[0.2]] {
        assert!(new(times, Some(0.5)).is_err(), "{times:?}");
    }
    let predictor = new(&[1.0], None).unwrap();
    assert!(predictor.predict(&[Profile::new(vec![1.0], 0)], &()).is_err());
    assert!(predictor.predict(&[Profile::new(vec![1.0, 1.0], 2)], &()).is_err());
}

#[test]
fn fine_grids_and_many_draws_give_each_draw_its_own_median() {
    let grid = Grid::new((1..100).map(|k| 0.03 * f64::from(k)).collect()).unwrap();
    let scales = Scales::new(&data(), &grid).unwrap();
    let structure = Structure::new(ModelSpec::default(), grid, scales);
    let (mut rng, both) = (stream(3, &[]), population());
    let values = (0..600 * structure.parameters().len()).map(|_| 0.2 * normal(&mut rng));
    let draws = Draws::new(1, 600, values.collect()).unwrap();
    let posterior = Posterior::from_parts(structure, draws).unwrap();
    let predictor = Predictor::new(&posterior, Quantity::Median, &[], Some(GIVEN)).unwrap();
    for who in [&both[..1], &both[..]] {
        let medians = predictor.predict_draws(who, None, &()).unwrap().remove(0);
        assert_eq!(medians.len(), 600);
        for (draw, median) in medians.into_iter().enumerate() {
            assert_close(plain(&posterior, draw, who, Quantity::Survival, median), 0.5);
        }
    }
}

#[test]
fn known_levels_are_used_and_new_ones_averaged_over() {
    let data = grouped_data(10);
    let known = Profile::of_row(&data, 5);
    let mut new = known.clone();
    new.groups[1].level = None;
    for posterior in specs().into_iter().map(|spec| posterior_of(&data, spec, 0.03)) {
        let predictor =
            Predictor::new(&posterior, Quantity::Survival, &[1.2], Some(GIVEN)).unwrap();
        let predict = |who: &Profile| predictor.predict(std::slice::from_ref(who), &()).unwrap()[0];
        let survival =
            |draw, who: Profile| plain(&posterior, draw, &[who], Quantity::Survival, 1.2);
        let values = (0..203).map(|draw| survival(draw, known.clone())).collect();
        assert_summarises(&predict(&known), values, false);

        let averaged = (0..203).map(|draw| {
            let at = |p| posterior.draws().column(posterior.column_of(p).unwrap())[draw];
            let a = at(Parameter::GroupSd(1, 0));
            let b = at(Parameter::GroupSd(1, 1)) * new.groups[1].slopes[0];
            let sd =
                (a * a + b * b + 2.0 * a * b * at(Parameter::GroupCorrelation(1, 0, 1))).sqrt();
            let part = |x: f64| {
                let shifted = Profile { offset: new.offset + sd * x, ..new.clone() };
                survival(draw, shifted) * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt()
            };
            (-40..=40).map(|node| 0.15 * part(0.15 * f64::from(node))).sum::<f64>()
        });
        assert!((predict(&new).centre - averaged.sum::<f64>() / 203.0).abs() < 1e-5);
    }
}
