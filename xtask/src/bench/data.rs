//! Writing a case's data.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use hazbayes_mcmc::stream;
use hazbayes_study::{Design, Simulator};

use super::cases::{Data, Layout};

/// Simulates `rows` subjects under proportional hazards, and writes them as CSV.
pub fn write(data: &Data, rows: usize, seed: u64, path: &Path) -> Result<()> {
    let mut design = format!(
        "replications = 2\nsample_sizes = [2]\nbaseline = {{ scale = 1.2, power = 0.3 }}\n{}\n",
        data.observation
    );
    for j in 0..data.covariates {
        let distribution =
            if data.continuous || j % 2 == 0 { "uniform = [-1.5, 1.5]" } else { "bernoulli = 0.5" };
        let effect =
            data.strength / (data.covariates as f64).sqrt() * if j % 4 < 2 { 1.0 } else { -1.0 };
        design += &format!(
            "[[covariates]]\nname = 'x{}'\ndistribution = {{ {distribution} }}\neffect = {effect}\n",
            j + 1
        );
    }
    let columns = Simulator::new(Design::from_toml(&design)?)?
        .simulate(rows, &mut stream(seed, &[]))?
        .columns();

    let mut out = BufWriter::new(File::create(path)?);
    let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
    writeln!(out, "{},id,g5,g100,w", names.join(","))?;
    let text = |values: &[f64]| {
        values.iter().map(|value| (*value as f32).to_string()).collect::<Vec<_>>().join(",")
    };
    let mut weights = BTreeMap::<String, usize>::new();
    for id in 0..rows {
        let mut values: Vec<f64> = columns.iter().map(|(_, column)| column[id]).collect();
        let mut write =
            |values: &[f64]| writeln!(out, "{},{id},{},{},1", text(values), id % 5, id % 100);
        match data.layout {
            Layout::Plain => write(&values)?,
            Layout::StartStop => {
                let middle = values[1] / 2.0;
                write(&[&[values[0], middle, f64::INFINITY, -values[3]], &values[4..]].concat())?;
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
    weights.iter().try_for_each(|(row, weight)| writeln!(out, "{row},0,0,0,{weight}"))?;
    Ok(out.flush()?)
}
