//! The data that are timed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use hazbayes_mcmc::stream;
use hazbayes_study::{Cohort, Design, Simulator};

/// A data set to simulate, as lines of a study's design.
#[derive(Clone, Copy, PartialEq)]
pub struct Data {
    pub covariates: usize,
    /// Whether every covariate is continuous; otherwise every other one is binary.
    pub continuous: bool,
    /// The size of the linear predictor.
    pub strength: f64,
    pub baseline: &'static str,
    pub observation: &'static str,
    /// The `count` or `size` of the levels of a column `g`, if there is one.
    pub groups: &'static str,
    pub response: &'static str,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    /// Each subject's follow-up is split in two rows, between which `x1` changes sign.
    StartStop,
    /// Covariates and times are rounded, and repeated rows become the weight `w`.
    Weighted,
    /// A second cause competes.
    Causes,
}

pub const RIGHT: Data = Data {
    covariates: 5,
    continuous: false,
    strength: 0.4,
    baseline: "baseline = { scale = 1.2, power = 0.3 }",
    observation: "censoring = { after = { uniform = [0, 3] } }",
    groups: "",
    response: "Surv(left, event)",
    layout: Layout::Plain,
};
pub const LATE: Data = Data {
    observation: "entry = { uniform = [0, 0.5] }\ncensoring = { after = { uniform = [0, 3] } }",
    response: "Surv(entry, left, event)",
    ..RIGHT
};
pub const VISITS: Data = Data {
    observation: "end = 3\nvisits = { gap = { log_normal = [-1.2, 0.4] } }",
    response: "Surv(left, right, type=\"interval2\")",
    ..RIGHT
};

impl Data {
    pub const fn grouped(self, groups: &'static str) -> Self {
        Self { groups, ..self }
    }

    /// The response, every covariate, and further `terms`.
    pub fn formula(&self, terms: &str) -> String {
        let covariates: Vec<String> = (1..=self.covariates).map(|j| format!("x{j}")).collect();
        format!("{} ~ {}{terms}", self.response, covariates.join(" + "))
    }

    pub fn simulate(&self, rows: usize, seed: u64) -> Result<Cohort> {
        let Self { baseline, observation, groups, .. } = self;
        let mut design =
            format!("replications = 2\nsample_sizes = [{rows}]\n{baseline}\n{observation}\n");
        for j in 0..self.covariates {
            let is_binary = !self.continuous && j % 2 == 1;
            let distribution = if is_binary { "bernoulli = 0.5" } else { "uniform = [-1.5, 1.5]" };
            let effect = self.strength / (self.covariates as f64).sqrt()
                * if j % 4 < 2 { 1.0 } else { -1.0 };
            design += &format!(
                "[[covariates]]\nname = 'x{}'\ndistribution = {{ {distribution} }}\neffect = {effect}\n",
                j + 1
            );
        }
        if !groups.is_empty() {
            design += &format!("[[groups]]\nname = 'g'\nsd = 0.5\n{groups}\n");
        }
        if self.layout == Layout::Causes {
            design += "[[competing]]\nbaseline = 0.5\neffects = { x1 = -0.3 }\n";
        }
        Ok(Simulator::new(Design::from_toml(&design)?)?.simulate(rows, &mut stream(seed, &[]))?)
    }

    /// Simulates `rows` subjects, and writes them as CSV.
    pub fn write(&self, rows: usize, seed: u64, path: &Path) -> Result<()> {
        let columns = self.simulate(rows, seed)?.columns();
        let mut out = BufWriter::new(File::create(path)?);
        let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
        writeln!(out, "{},event,id,w", names.join(","))?;
        let text = |values: &[f64]| {
            let cells: Vec<String> =
                values.iter().map(|&value| (value as f32).to_string()).collect();
            format!("{},{}", cells.join(","), u8::from(values[2].is_finite()))
        };
        let mut weights = BTreeMap::<String, usize>::new();
        for id in 0..rows {
            let mut values: Vec<f64> = columns.iter().map(|(_, column)| column[id]).collect();
            let mut write = |values: &[f64]| writeln!(out, "{},{id},1", text(values));
            match self.layout {
                Layout::Plain | Layout::Causes => write(&values)?,
                Layout::StartStop => {
                    let middle = values[1] / 2.0;
                    write(
                        &[&[values[0], middle, f64::INFINITY, -values[3]], &values[4..]].concat(),
                    )?;
                    values[0] = middle;
                    write(&values)?;
                }
                Layout::Weighted => {
                    values[1..3].iter_mut().for_each(|time| *time = (*time * 10.0).ceil() / 10.0);
                    values[3..].iter_mut().for_each(|z| *z = z.round());
                    *weights.entry(text(&values)).or_default() += 1;
                }
            }
        }
        weights.iter().try_for_each(|(row, weight)| writeln!(out, "{row},0,{weight}"))?;
        Ok(out.flush()?)
    }
}
