//! Finding covariates whose effects the data cannot tell apart.
//!
//! Columns are centred within strata and scaled first, so shifting or rescaling one changes
//! nothing.

use nalgebra::{DMatrix, DVectorView};

use crate::error::listed;
use crate::mention::Mention;
use crate::{Coding, Dataset, Design, PrepareOptions, Reading, centred_products};

/// A column is collinear when earlier ones leave less than this share of its variance.
const LEAST_OWN_VARIANCE: f64 = 1e-10;
/// Differences below this share of a column's size are rounding error.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Standardised coefficients below this do not make a column part of a dependence.
const LEAST_INVOLVEMENT: f64 = 1e-4;

/// Leaves out levels that earlier terms determine, as where one factor is nested in another.
///
/// Any other constant or collinear covariate is refused, and so is a factor that only repeats one.
pub(super) fn drop_aliased(
    coding: &mut Coding,
    design: &mut Design,
    options: &PrepareOptions,
) -> Result<Option<Reading>, String> {
    let (names, terms) = (coding.names(), coding.factor_terms());
    let aliased = aliases(&design.covariates, &design.strata, coding, options);
    let size = |term: &Option<Vec<usize>>| terms.iter().filter(|other| *other == term).count();
    for (column, partners) in &aliased {
        let term = &terms[*column];
        let keeps_some =
            aliased.iter().filter(|(other, _)| terms[*other] == *term).count() < size(term);
        let is_nested =
            partners.iter().any(|&p| terms[p].is_some() && size(&terms[p]) > size(term));
        if term.as_ref().is_none_or(|variables| !(keeps_some || is_nested || variables.len() > 1)) {
            return Err(refusal(design, &names, *column, partners));
        }
    }
    let columns: Vec<usize> = aliased.into_iter().map(|(column, _)| column).collect();
    coding.remove_columns(&columns);
    for &column in columns.iter().rev() {
        design.covariates.remove(column);
    }
    let names: Vec<String> = columns.into_iter().map(|column| names[column].clone()).collect();
    Ok((!names.is_empty()).then_some(Reading::Aliased { names }))
}

/// The covariates that are constant in these data, or that earlier ones determine.
pub(super) fn aliased_in(data: &Dataset, coding: &Coding, options: &PrepareOptions) -> Vec<usize> {
    let aliases = aliases(data.covariates(), data.strata(), coding, options);
    aliases.into_iter().map(|(column, _)| column).collect()
}

/// Each column that adds nothing to earlier ones, with those that it depends on. A column that
/// its prior shrinks need only vary.
fn aliases(
    covariates: &[Vec<f64>],
    strata: &[u32],
    coding: &Coding,
    options: &PrepareOptions,
) -> Vec<(usize, Vec<usize>)> {
    let smooths = coding.smooths();
    let is_shrunk =
        |j: usize| options.allow_collinear || smooths.iter().any(|s| s.penalised.contains(&j));
    let centrings = covariates.iter().map(|x| Centring::new(x, strata)).enumerate();
    let (checked, centrings): (Vec<usize>, Vec<_>) =
        centrings.filter(|(j, centring)| centring.is_none() || !is_shrunk(*j)).unzip();
    let columns: Vec<&[f64]> = checked.iter().map(|&j| &covariates[j][..]).collect();
    let found = dependences(&cross_products(&columns, strata, &centrings)).into_iter();
    found
        .map(|(j, partners)| (checked[j], partners.iter().map(|&i| checked[i]).collect()))
        .collect()
}

fn refusal(design: &Design, names: &[String], column: usize, partners: &[usize]) -> String {
    let (name, values) = (&names[column], &design.covariates[column]);
    let stratified = design.strata.iter().any(|&stratum| stratum > 0);
    if column + 1 >= values.len() && !partners.is_empty() {
        format!(
            "{} coefficients cannot be told apart in {} rows. Remove some, or shrink them with \
             {option}, where about N are expected to matter",
            names.len(),
            values.len(),
            option = Mention::Text("coef-prior", "horseshoe(N)")
        )
    } else if !partners.is_empty() {
        let partners = listed(partners.iter().map(|&partner| format!("`{}`", names[partner])));
        let strata = if stratified { " within strata" } else { "" };
        format!(
            "`{name}` is collinear with {partners}{strata}, so their effects cannot be told apart. \
             Remove one of them from the formula"
        )
    } else if stratified && values.iter().any(|&value| value != values[0]) {
        format!(
            "`{name}` is constant within each stratum, so it is collinear with the strata's \
             baselines. Remove it or the strata from the formula"
        )
    } else {
        let value = values[0];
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
    fn new(column: &[f64], strata: &[u32]) -> Option<Self> {
        let rows = || column.iter().zip(strata).map(|(&x, &stratum)| (x, stratum as usize));
        // Measuring from a value in the stratum keeps the digits that a large shift would cost.
        let mut origins = vec![0.0; strata.iter().max().map_or(0, |&last| last as usize + 1)];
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

/// The cross products of the centred columns, with zeros for those that are constant.
fn cross_products(
    columns: &[&[f64]],
    strata: &[u32],
    centrings: &[Option<Centring>],
) -> DMatrix<f64> {
    centred_products(
        columns,
        |j, i| centrings[j].as_ref().map_or(0.0, |own| own.apply(columns[j][i], strata[i])),
        |j, i| centrings[j].as_ref().map_or(0.0, |own| columns[j][i] / own.spread),
    )
}

/// Over the length of the first.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    DVectorView::from(a).dot(&DVectorView::from(&b[..a.len()]))
}

/// Each column that earlier ones determine, with those that it depends on, by a Cholesky
/// factorisation of the correlations. A constant column depends on none.
fn dependences(products: &DMatrix<f64>) -> Vec<(usize, Vec<usize>)> {
    let (mut factor, mut free): (Vec<Vec<f64>>, Vec<usize>) = (Vec::new(), Vec::new());
    let mut dependent = Vec::new();
    for (j, sums) in products.column_iter().enumerate() {
        if sums[j] == 0.0 {
            dependent.push((j, Vec::new()));
            continue;
        }
        let mut row = Vec::with_capacity(free.len() + 1);
        for (earlier, &k) in factor.iter().zip(&free) {
            let correlation = sums[k] / (sums[j] * products[(k, k)]).sqrt();
            row.push((correlation - dot(&row, earlier)) / earlier[row.len()]);
        }
        let own_variance = 1.0 - dot(&row, &row);
        if own_variance >= LEAST_OWN_VARIANCE {
            row.push(own_variance.sqrt());
            factor.push(row);
            free.push(j);
            continue;
        }
        // Back substitution turns the row into the regression on the earlier columns.
        for k in (0..row.len()).rev() {
            let later: f64 = (k + 1..row.len()).map(|i| factor[i][k] * row[i]).sum();
            row[k] = (row[k] - later) / factor[k][k];
        }
        let involved = free.iter().zip(&row).filter(|(_, slope)| slope.abs() > LEAST_INVOLVEMENT);
        dependent.push((j, involved.map(|(&k, _)| k).collect()));
    }
    dependent
}
