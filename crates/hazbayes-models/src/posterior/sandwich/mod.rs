//! Rescaling draws to the sandwich covariance, for clustered or weighted data (Williams and
//! Savitsky, 2021).
//!
//! With information `A`, scores `u` summed by cluster, and prior precision `P`, a posterior has a
//! covariance near `H⁻¹`, where `H = A + P`. The draws are mapped linearly about their mean so that
//! it becomes `H⁻¹ (Σ u u′ + P) H⁻¹`. The map comes from the data, not from the draws' own
//! covariance, so it adds no Monte Carlo error.

mod directions;
mod partial;
mod scores;

use hazbayes_data::Dataset;
use hazbayes_mcmc::{Draws, Summary, add_scaled};
use nalgebra::{DMatrix, DVector};

use self::directions::Directions;
use self::scores::{Scorer, Sparse};
use crate::error::require;
use crate::{DEFAULT_LEVEL, ModelError, Posterior};

impl Posterior {
    /// These draws, rescaled to the sandwich covariance of the data that they were fitted to. The
    /// independent units are the data's clusters, or else its subjects, or else its rows.
    ///
    /// The coefficients get the robust covariance of Lin and Wei (1989). The baseline's own
    /// uncertainty may grow but never shrinks. γ and the jumps of dynamic curves stay as they are,
    /// and so do the diagnostics, which describe the chains.
    pub fn adjusted(self, data: &Dataset) -> Result<Self, ModelError> {
        let structure = self.structure();
        require(
            structure.scales.covariates() == data.covariates().len()
                && (structure.conditional || structure.scales.strata() == data.stratum_count()),
            "the posterior was fitted to other covariates or strata",
        )?;
        require(structure.scales.groups.is_empty(), "group effects cannot be adjusted")?;
        let directions = Directions::new(&self, data);
        let mut information = DMatrix::zeros(directions.len(), directions.len());
        let spread = if structure.conditional {
            let scores = partial::scores(data, &directions.coefficients[0], &mut information);
            spread(data, directions.len(), |row, times, sum| {
                scores.column(row).iter().enumerate().for_each(|(j, u)| sum.add(j, times * u));
            })
        } else {
            let mut scorer = Scorer::new(&self, data, &directions, &mut information);
            spread(data, directions.len(), |row, times, sum| scorer.add(row, times, sum))
        };
        let prior = DMatrix::from_diagonal(&DVector::from_vec(directions.precisions(&self)));
        let map = rescaling(information + &prior, spread + prior, directions.effects());
        let map = map.ok_or_else(|| {
            ModelError::Invalid("the data say too little for a sandwich covariance".into())
        })?;
        let (level, total) = (self.level, self.draws.total());
        let columns = (0..self.draws.width()).map(|column| self.draws.column(column));
        let mut values = columns.collect::<Vec<_>>().concat();
        let before = directions.deviations(&self);
        let shifts = &before * map.transpose() - &before;
        for (direction, shift) in shifts.column_iter().enumerate() {
            let shift = directions.in_draws_units(direction, shift.as_slice());
            for column in directions.columns(direction) {
                add_scaled(&mut values[column * total..][..total], 1.0, &shift);
            }
        }
        let draws = Draws::new(self.draws.chains(), self.draws.per_chain(), values);
        let draws = draws.expect("the shape has not changed");
        let summaries = Summary::of_all_given(&draws, &self.diagnostics());
        Self { draws, summaries, level: DEFAULT_LEVEL, ..self }.with_level(level)
    }

    /// Each quantity's R-hat, bulk ESS and tail ESS, where defined. Those of an
    /// [adjusted](Self::adjusted) posterior cannot be found again from its draws.
    pub fn diagnostics(&self) -> Vec<[Option<f64>; 3]> {
        let each = self.summaries.iter().map(|own| [own.rhat, own.ess_bulk, own.ess_tail]);
        each.map(|own| own.map(|value| value.is_finite().then_some(value))).collect()
    }
}

/// `Σ u u′` over the independent units. `add_score` is called once for each row.
fn spread(
    data: &Dataset,
    size: usize,
    mut add_score: impl FnMut(usize, f64, &mut Sparse),
) -> DMatrix<f64> {
    let unit = |row: usize| data.clusters().or(data.subjects()).map_or(row as u32, |of| of[row]);
    let mut rows: Vec<usize> = (0..data.rows()).collect();
    rows.sort_by_key(|&row| unit(row));
    let (mut spread, mut score) = (DMatrix::zeros(size, size), Sparse::new(size));
    for rows in rows.chunk_by(|&a, &b| unit(a) == unit(b)) {
        // The copies that a count stands for share a cluster, but are different subjects.
        let copies = if data.clusters().is_some() { 1.0 } else { data.counts()[rows[0]] };
        rows.iter().for_each(|&row| add_score(row, data.weights()[row] / copies, &mut score));
        score.drain_square_into(copies, &mut spread);
    }
    spread
}

/// The map from covariance `H⁻¹` to `H⁻¹ S H⁻¹`. The first `effects` coordinates depend on no
/// others, and the rest keep at least the variance that they had given those.
fn rescaling(h: DMatrix<f64>, s: DMatrix<f64>, effects: usize) -> Option<DMatrix<f64>> {
    let (size, rest) = (h.nrows(), h.nrows() - effects);
    let root = h.cholesky()?.inverse().cholesky()?.unpack();
    let target = root.tr_mul(&s) * &root;
    target.iter().all(|value| value.is_finite()).then_some(())?;
    let power = |matrix: DMatrix<f64>, least: f64, power: f64| {
        if matrix.is_empty() {
            return matrix;
        }
        let mut eigen = matrix.symmetric_eigen();
        eigen.eigenvalues.apply(|value| *value = value.max(least).powf(power));
        eigen.recompose()
    };
    let block = |start, shape| target.view(start, shape).into_owned();
    let own = |exponent| power(block((0, 0), (effects, effects)), 1e-12, exponent);
    let carried = block((effects, 0), (rest, effects)) * own(-0.5);
    let left = block((effects, effects), (rest, rest)) - &carried * carried.transpose();
    let mut map = DMatrix::zeros(size, size);
    map.view_mut((0, 0), (effects, effects)).copy_from(&own(0.5));
    map.view_mut((effects, 0), (rest, effects)).copy_from(&carried);
    map.view_mut((effects, effects), (rest, rest)).copy_from(&power(left, 1.0, 0.5));
    Some(&root * map * root.solve_lower_triangular(&DMatrix::identity(size, size))?)
}
