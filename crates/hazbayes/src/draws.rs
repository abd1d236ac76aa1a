//! Draws under the names that R's `posterior` and ArviZ understand.

use std::borrow::Cow;
use std::io::{self, Write};

use hazbayes_models::Parameter;

use crate::Fit;

/// Every draw of one quantity, chain after chain.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedDraws<'a> {
    /// The variable: `beta`, `lambda`, `gamma`, `baseline_sd`, `omega`, `pieces`,
    /// `baseline_pieces`, `smooth_sd`, `horseshoe_scale`, `sd`, `cor` or `b`.
    pub variable: &'static str,
    /// The place within the variable, counted from 1.
    pub index: Vec<usize>,
    /// The draws, in the data's units.
    pub values: Cow<'a, [f64]>,
}

impl NamedDraws<'_> {
    /// The variable with its index, as in `beta[2,5]`.
    pub fn name(&self) -> String {
        let index: Vec<String> = self.index.iter().map(usize::to_string).collect();
        if index.is_empty() {
            self.variable.into()
        } else {
            format!("{}[{}]", self.variable, index.join(","))
        }
    }
}

impl Fit {
    /// The draws of every quantity.
    ///
    /// Covariate `j` is the `j`th of [`Fit::names`]. It has `beta[j]` if its effect is constant,
    /// and otherwise `beta[j,k]` for each interval. `lambda[k]`, or `lambda[s,k]` with strata, is
    /// the hazard at `z = 0`. The `g`th of the summary's `groups` has `sd[g]`, `b[g,l]` for its
    /// `l`th level, and `cor[g,h]` with a later effect of the same term.
    pub fn draws(&self) -> Vec<NamedDraws<'_>> {
        let posterior = self.posterior();
        let stratified = posterior.structure().scales.strata() > 1;
        let groups = &posterior.structure().scales.groups;
        let group = |term: usize, effect: usize| {
            groups[..term].iter().map(|earlier| earlier.effects()).sum::<usize>() + effect
        };
        let name = |(column, &parameter): (usize, &Parameter)| {
            let (variable, index) = match parameter {
                Parameter::Coefficient(j) => ("beta", vec![j]),
                Parameter::Level(j, k) => ("beta", vec![j, k]),
                Parameter::LogHazard(s, k) => {
                    ("lambda", if stratified { vec![s, k] } else { vec![k] })
                }
                Parameter::Gamma => ("gamma", vec![]),
                Parameter::BaselineSd => ("baseline_sd", vec![]),
                Parameter::StepVariance(j) => ("omega", vec![j]),
                Parameter::Pieces(j) => ("pieces", vec![j]),
                Parameter::BaselinePieces(s) => {
                    ("baseline_pieces", Vec::from_iter(stratified.then_some(s)))
                }
                Parameter::SmoothSd(smooth) => ("smooth_sd", vec![smooth]),
                Parameter::HorseshoeScale => ("horseshoe_scale", vec![]),
                Parameter::GroupSd(term, effect) => ("sd", vec![group(term, effect)]),
                Parameter::GroupCorrelation(term, a, b) => {
                    ("cor", vec![group(term, a), group(term, b)])
                }
                Parameter::GroupEffect(term, effect, level) => {
                    ("b", vec![group(term, effect), level])
                }
            };
            let values = match parameter {
                Parameter::LogHazard(s, k) => posterior.baseline_hazard(s, k).into(),
                _ => posterior.draws().column(column).into(),
            };
            NamedDraws { variable, index: index.iter().map(|place| place + 1).collect(), values }
        };
        posterior.parameters().iter().enumerate().map(name).collect()
    }

    /// The name of each of [`Fit::draws`] when coefficients go by their own: `age` for `beta[1]`,
    /// and `age[5]` for `beta[1,5]`. One whose name another quantity has stays as it was.
    pub fn draw_labels(&self) -> Vec<String> {
        let (names, all) = (self.names(), self.draws());
        let is_taken = |name: &str| all.iter().any(|one| one.variable == name);
        let label = |one: &NamedDraws| match (one.variable, &one.index[..]) {
            ("beta", [j]) if !is_taken(&names[j - 1]) => names[j - 1].clone(),
            ("beta", [j, k]) if !is_taken(&names[j - 1]) => format!("{}[{k}]", names[j - 1]),
            _ => one.name(),
        };
        all.iter().map(label).collect()
    }

    /// Writes [`Fit::draws`] as CSV, after the columns `.chain`, `.iteration` and `.draw`. Every
    /// number reads back exactly.
    pub fn write_draws_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let (all, draws) = (self.draws(), self.posterior().draws());
        let columns: Vec<_> = all.iter().map(|one| (one.name(), &one.values[..])).collect();
        crate::draws_csv::write(out, [draws.chains(), draws.per_chain()], &columns)
    }
}
