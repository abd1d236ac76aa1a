//! Properties of the likelihood. Each value is computed in both the fast and the plain form.

use hazbayes_data::{Censoring, Dataset, Grid, Observation};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Effects, Gathered, GroupEffect, Likelihood, Patterns, Slopes, State};
use crate::sampling::tests::{grouped, random_data};
use crate::{ModelSpec, Scales, Structure, row_log_likelihood, shift_log_hazard};

/// Data and parameters in the data's units. The second stratum's baseline is 1.5 times the first's.
#[derive(Clone, Debug)]
struct Case {
    data: Dataset,
    cuts: Vec<f64>,
    lambda: Vec<f64>,
    beta: [f64; 2],
    /// From the cut at this time on, the coefficients trade places.
    change: f64,
    gamma: f64,
}

fn group_effect(effect: usize, level: usize) -> f64 {
    0.4 * ((level + 5 * effect) as f64).sin()
}

impl Case {
    fn first_changed(&self) -> usize {
        1 + self.cuts.partition_point(|&cut| cut < self.change)
    }

    fn beta_in(&self, k: usize) -> [f64; 2] {
        if k < self.first_changed() { self.beta } else { [self.beta[1], self.beta[0]] }
    }

    fn log_hazard(&self, z: &[f64], stratum: usize, k: usize) -> f64 {
        let lambda = self.lambda[k] * [1.0, 1.5][stratum];
        shift_log_hazard(
            lambda.ln(),
            self.beta_in(k)[0] * z[0] + self.beta_in(k)[1] * z[1],
            self.gamma,
        )
    }

    fn plain_with(&self, log_hazard: impl Fn(&[f64], usize, usize) -> f64) -> f64 {
        let (data, grid) = (&self.data, Grid::new(self.cuts.clone()).unwrap());
        let row = |(i, row): (usize, &Observation)| {
            let z = [data.covariates()[0][i], data.covariates()[1][i]];
            let groups = data.groupings().iter().flat_map(|term| {
                let level = term.levels()[i] as usize;
                (0..term.effects())
                    .map(move |effect| group_effect(effect, level) * term.value(i, effect))
            });
            let outside = groups.sum::<f64>() + data.offsets().map_or(0.0, |offsets| offsets[i]);
            let log_hazard = |k| outside + log_hazard(&z, data.strata()[i] as usize, k);
            data.weights()[i] * row_log_likelihood(row, &grid, log_hazard)
        };
        data.observations().iter().enumerate().map(row).sum()
    }

    fn exact_events(&self) -> f64 {
        let rows = self.data.observations().iter().zip(self.data.weights());
        rows.filter(|(row, _)| row.censoring() == Censoring::Exact).map(|(_, weight)| weight).sum()
    }

    /// By the paths that a known γ takes, or those that an estimated one does.
    fn fast(&self, is_known: bool) -> f64 {
        let grid = Grid::new(self.cuts.clone()).unwrap();
        let scales = Scales::new(&self.data, &grid).unwrap();
        let structure = Structure::new(ModelSpec::default(), grid, scales);
        let (scales, patterns) = (&structure.scales, Patterns::new(&self.data, &structure));
        let (intervals, change) = (self.lambda.len(), self.first_changed());
        let mut effects = Effects::new(intervals, 2, if change < intervals { 2 } else { 1 });
        (effects.segments, effects.edges[1]) = (effects.edges.len() - 1, change);
        for (i, value) in effects.values.iter_mut().enumerate() {
            *value = self.beta_in(effects.edges[i / 2])[i % 2] * scales.sd(i % 2)
                / scales.rate.powf(self.gamma);
        }
        let (mut groups, mut parameters) = (Vec::new(), Vec::new());
        for (term, group) in scales.groups.iter().enumerate() {
            for effect in 0..group.effects() {
                groups.push(GroupEffect { term, effect, first: parameters.len() });
                parameters.extend((0..group.levels).map(|level| {
                    let slopes = (1..group.effects()).filter(|_| effect == 0);
                    let at_mean =
                        slopes.map(|e| group_effect(e, level) * group.standardisation(e).0);
                    group_effect(effect, level) * group.standardisation(effect).1
                        + at_mean.sum::<f64>()
                }));
            }
        }
        let gamma = (is_known || self.gamma == 0.0).then_some(self.gamma);
        let likelihood = Likelihood::new(
            &patterns,
            gamma,
            &effects,
            Gathered { groups: &groups, coefficients: &[] },
        );
        let mut state = State::new(patterns.cells(), effects);
        state.gamma = self.gamma;
        likelihood.anchors.set_centres(&mut state);
        for (index, cell) in state.cells.iter_mut().enumerate() {
            let (stratum, k) = (index / intervals, index % intervals);
            let log_hazard = self.log_hazard(scales.anchor(stratum, k), stratum, k);
            cell.set_log_hazard(log_hazard - scales.rate.ln(), self.gamma);
        }
        let (workspace, slopes) = (&mut likelihood.workspace(), &mut Slopes::new(&state));
        likelihood.evaluate::<false>((&state, &parameters), workspace, slopes, &mut [])
            + self.exact_events() * scales.rate.ln()
    }

    fn value(&self) -> f64 {
        let plain = self.plain_with(|z, stratum, k| self.log_hazard(z, stratum, k));
        assert_close(self.fast(true), plain);
        assert_close(self.fast(false), plain);
        plain
    }

    /// The same case with each row replaced by some others.
    fn with_rows(&self, rows: impl Iterator<Item = (usize, Observation)>) -> Self {
        Self { data: self.data.with_rows(rows).unwrap(), ..self.clone() }
    }

    fn rows(&self) -> impl DoubleEndedIterator<Item = (usize, Observation)> {
        self.data.observations().iter().copied().enumerate()
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9 * (1.0 + expected.abs()), "{found}, not {expected}");
}

prop_compose! {
    fn cases()(
        seed in any::<u64>(),
        rows in 12..400usize,
        intervals in prop_oneof![
            prop::collection::vec((0.05..0.8f64, 0.7..3.0f64), 1..9),
            // Short intervals with close hazards are summed by series.
            prop::collection::vec((0.02..0.1f64, 0.7..1.1f64), 20..60),
        ],
        beta in [-0.3..0.3f64, -0.3..0.3f64],
        (has_groups, changed_cut) in (any::<bool>(), 0..8usize),
        gamma in prop_oneof![prop::sample::select(vec![0.0, 1e-12, 0.25, 0.5, 1.0]), 0.0..1.0f64],
    ) -> Case {
        let data = if has_groups { grouped(random_data(seed, rows)) } else { random_data(seed, rows) };
        let cuts: Vec<f64> = (1..intervals.len()).map(|k| intervals[..k].iter().map(|interval| interval.0).sum()).collect();
        Case { data, change: cuts.get(changed_cut).copied().unwrap_or(f64::INFINITY), cuts, lambda: intervals.iter().map(|interval| interval.1).collect(), beta, gamma }
    }
}

fn one_row(entry: f64, left: f64, right: f64, case: &Case) -> f64 {
    let (row, grid) =
        (Observation::interval(entry, left, right).unwrap(), Grid::new(case.cuts.clone()).unwrap());
    row_log_likelihood(&row, &grid, |k| case.log_hazard(&[0.5, 1.0], 0, k))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn row_order_does_not_matter(case in cases()) {
        assert_close(case.with_rows(case.rows().rev()).value(), case.value());
    }

    #[test]
    fn a_row_can_be_split_at_any_time(case in cases(), share in 0.0..1.0f64) {
        let halves = case.rows().flat_map(|(i, row)| {
            let time = row.entry() + share * (row.left() - row.entry());
            [Observation::followed(row.entry(), time, false), Observation::interval(time, row.left(), row.right())]
                .map(|half| (i, half.unwrap()))
        });
        assert_close(case.with_rows(halves).value(), case.value());
    }

    #[test]
    fn an_interval_can_be_split_under_one_hazard(case in cases(), time in 0.01..4.0f64) {
        let mut finer = case.clone();
        let k = case.cuts.partition_point(|&cut| cut < time);
        finer.cuts.insert(k, time);
        finer.lambda.insert(k, case.lambda[k]);
        assert_close(finer.value(), case.value());
    }

    #[test]
    fn entry_divides_by_survival_to_it_and_so_does_nothing_at_zero(case in cases()) {
        let from_zero = case.rows().map(|(i, row)| (i, Observation::interval(0.0, row.left(), row.right()).unwrap()));
        let until_entry = case.rows().map(|(i, row)| (i, Observation::followed(0.0, row.entry(), false).unwrap()));
        let survival = case.with_rows(until_entry).plain_with(|z, stratum, k| case.log_hazard(z, stratum, k));
        assert_close(case.with_rows(from_zero).value() - survival, case.value());
        prop_assert_eq!(one_row(0.0, 0.0, f64::INFINITY, &case), 0.0);
    }

    #[test]
    fn gamma_is_continuous_at_zero(case in cases(), digits in 4..30i32) {
        let gamma = 10f64.powi(-digits);
        let (near, at) = (Case { gamma, ..case.clone() }.value(), Case { gamma: 0.0, ..case }.value());
        prop_assert!((near - at).abs() < (gamma + 1e-12) * at.abs());
    }

    #[test]
    fn the_ends_are_proportional_and_additive_hazards(case in cases()) {
        let parts = |z: &[f64], stratum: usize, k: usize| (case.lambda[k] * [1.0, 1.5][stratum], case.beta_in(k)[0] * z[0] + case.beta_in(k)[1] * z[1]);
        let proportional = case.plain_with(|z, s, k| (parts(z, s, k).0 * parts(z, s, k).1.exp()).ln());
        let additive = case.plain_with(|z, s, k| (parts(z, s, k).0 + parts(z, s, k).1).ln());
        assert_close(Case { gamma: 0.0, ..case.clone() }.value(), proportional);
        assert_close(Case { gamma: 1.0, ..case.clone() }.value(), additive);
    }

    #[test]
    fn a_new_time_unit_changes_only_the_density_s_unit(case in cases(), digits in -8.0..8.0f64) {
        let unit = 10f64.powf(digits);
        let mut scaled = case.with_rows(case.rows().map(|(i, row)| {
            (i, Observation::interval(row.entry() * unit, row.left() * unit, row.right() * unit).unwrap())
        }));
        scaled.cuts.iter_mut().for_each(|cut| *cut *= unit);
        scaled.change *= unit;
        scaled.lambda.iter_mut().for_each(|lambda| *lambda /= unit);
        scaled.beta = case.beta.map(|beta| beta / unit.powf(case.gamma));
        assert_close(scaled.value() + case.exact_events() * unit.ln(), case.value());
    }

    #[test]
    fn a_shrinking_bracket_tends_to_the_density(case in cases(), time in 0.1..200.0f64) {
        let right = time * (1.0 + 1e-12);
        let per_time = one_row(0.05, time, right, &case) - (right - time).ln();
        prop_assert!((per_time - one_row(0.05, time, time, &case)).abs() < 1e-7);
    }

    #[test]
    fn the_three_outcomes_of_two_visits_sum_to_one(case in cases(), gaps in [0.0..2.0f64, 0.01..2.0f64, 0.01..2.0f64]) {
        let (entry, left, right) = (gaps[0], gaps[0] + gaps[1], gaps.iter().sum());
        let outcomes = [(entry, left), (left, right), (right, f64::INFINITY)];
        assert_close(outcomes.iter().map(|&(from, to)| one_row(entry, from, to, &case).exp()).sum(), 1.0);
    }
}

#[test]
fn a_case_worked_by_hand() {
    // The hazard is (√4 + ½·2)² = 9 up to and at the cut, and (√1 + ½·2)² = 4 after it.
    let case = Case {
        data: random_data(1, 12),
        cuts: vec![1.0],
        lambda: vec![4.0, 1.0],
        beta: [2.0, 1.0],
        change: f64::INFINITY,
        gamma: 0.5,
    };
    assert_close(one_row(0.5, 1.0, 1.0, &case), 9f64.ln() - 4.5);
    assert_close(one_row(0.5, 3.0, f64::INFINITY, &case), -4.5 - 8.0);
    assert_close(one_row(0.5, 0.9, 1.1, &case), -3.6 + (1.0 - (-1.3f64).exp()).ln());
    assert_close(one_row(2.0, 2.0, 2.0, &case), 4f64.ln());
}
