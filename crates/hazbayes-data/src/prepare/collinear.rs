//! Finding covariates whose effects the data cannot tell apart.
//!
//! Columns are centred within strata and scaled first, so shifting or rescaling one changes
//! nothing.

use crate::Dataset;
use crate::error::listed;

/// A column is collinear when earlier ones leave less than this share of its variance.
const LEAST_OWN_VARIANCE: f64 = 1e-10;
/// Differences below this share of a column's size are rounding error.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Standardised coefficients below this do not make a column part of a dependence.
const LEAST_INVOLVEMENT: f64 = 1e-4;
const BLOCK_ROWS: usize = 256;

/// Says which covariate is constant or collinear, if one is.
pub(super) fn check(data: &Dataset, names: &[String]) -> Result<(), String> {
    let centrings = data.covariates().iter().zip(names).map(|(column, name)| {
        Centring::new(column, data).ok_or_else(|| constant_message(column, name, data))
    });
    let centrings = centrings.collect::<Result<Vec<_>, _>>()?;
    let Some((column, partners)) = first_dependence(&cross_products(data, &centrings)) else {
        return Ok(());
    };
    let partners = listed(partners.iter().map(|&partner| format!("`{}`", names[partner])));
    let strata = if data.stratum_count() > 1 { " within strata" } else { "" };
    Err(format!(
        "`{}` is collinear with {partners}{strata}, so their effects cannot be told apart. \
         Remove one of them from the formula",
        names[column]
    ))
}

fn constant_message(column: &[f64], name: &str, data: &Dataset) -> String {
    if data.stratum_count() > 1 && column.iter().any(|&value| value != column[0]) {
        format!(
            "`{name}` is constant within each stratum, so it is collinear with the strata's \
             baselines. Remove it or the strata from the formula"
        )
    } else {
        let value = column[0];
        format!("`{name}` is constant: it is {value} in every row used. Remove it from the formula")
    }
}

/// Maps a column to deviations from its stratum means, within about -1 to 1.
struct Centring {
    origins: Vec<f64>,
    spread: f64,
    means: Vec<f64>,
}

impl Centring {
    /// `None` when the column is constant within every stratum.
    fn new(column: &[f64], data: &Dataset) -> Option<Self> {
        let rows = || column.iter().zip(data.strata()).map(|(&x, &stratum)| (x, stratum as usize));
        // Measuring from a value in the stratum keeps the digits that a large shift would cost.
        let mut origins = vec![0.0; data.stratum_count()];
        rows().for_each(|(x, stratum)| origins[stratum] = x);
        let spread = rows().fold(0.0, |most, (x, s)| (x - origins[s]).abs().max(most));
        let size = origins.iter().fold(0.0, |most, origin| origin.abs().max(most));
        if spread <= ROUNDING * size {
            return None;
        }
        let mut totals = vec![(0.0, 0.0); origins.len()];
        for (x, stratum) in rows() {
            totals[stratum].0 += (x - origins[stratum]) / spread;
            totals[stratum].1 += 1.0;
        }
        Some(Self { origins, spread, means: totals.iter().map(|(sum, n)| sum / n).collect() })
    }

    fn apply(&self, x: f64, stratum: u32) -> f64 {
        (x - self.origins[stratum as usize]) / self.spread - self.means[stratum as usize]
    }
}

/// The lower triangle of the centred columns' cross products.
fn cross_products(data: &Dataset, centrings: &[Centring]) -> Vec<Vec<f64>> {
    let mut products: Vec<Vec<f64>> = (1..=centrings.len()).map(|n| vec![0.0; n]).collect();
    let mut block = vec![[0.0; BLOCK_ROWS]; centrings.len()];
    for (index, strata) in data.strata().chunks(BLOCK_ROWS).enumerate() {
        for ((centred, column), centring) in block.iter_mut().zip(data.covariates()).zip(centrings)
        {
            centred.fill(0.0);
            let rows = column[index * BLOCK_ROWS..].iter().zip(strata);
            centred.iter_mut().zip(rows).for_each(|(to, (&x, &s))| *to = centring.apply(x, s));
        }
        for (sums, a) in products.iter_mut().zip(&block) {
            sums.iter_mut().zip(&block).for_each(|(sum, b)| *sum += dot(a, b));
        }
    }
    products
}

/// Sums in eight lanes, which the compiler vectorises.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The first column that earlier ones determine, and those that it depends on, by a Cholesky
/// factorisation of the correlations.
fn first_dependence(products: &[Vec<f64>]) -> Option<(usize, Vec<usize>)> {
    let mut factor: Vec<Vec<f64>> = Vec::new();
    for (j, sums) in products.iter().enumerate() {
        let mut row = Vec::with_capacity(j + 1);
        for (k, earlier) in factor.iter().enumerate() {
            let correlation = sums[k] / (sums[j] * products[k][k]).sqrt();
            row.push((correlation - dot(&row, earlier)) / earlier[k]);
        }
        let own_variance = 1.0 - dot(&row, &row);
        if own_variance < LEAST_OWN_VARIANCE {
            // Back substitution turns the row into the regression on the earlier columns.
            for k in (0..j).rev() {
                let later: f64 = (k + 1..j).map(|i| factor[i][k] * row[i]).sum();
                row[k] = (row[k] - later) / factor[k][k];
            }
            return Some((j, (0..j).filter(|&k| row[k].abs() > LEAST_INVOLVEMENT).collect()));
        }
        row.push(own_variance.sqrt());
        factor.push(row);
    }
    None
}
