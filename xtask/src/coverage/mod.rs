//! `cargo xtask coverage`: how often the default 95% intervals hold a truth that is not on the grid.

mod baselines;
mod terms;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hazbayes::{Fit, FitOptions, Interval, Monitor, PredictOptions, Progress};
use hazbayes_mcmc::{Rng, derive_seed, mean_and_variance, stream};
use hazbayes_report::Table;
use rayon::prelude::*;
use statrs::distribution::{Binomial, DiscreteCDF};

use crate::document::Document;
use crate::progress::Bar;

const LEAST_COVERAGE: f64 = 0.92;
/// A coverage fails when one of [`LEAST_COVERAGE`] would come out so low less often than this.
const FALSE_ALARM: f64 = 0.025;

#[derive(clap::Args)]
pub struct Arguments {
    /// Data sets for each cell
    #[arg(long, value_name = "N", default_value_t = 1000)]
    replications: usize,
    /// Only cells whose name holds this, such as `cured` or `-small`
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder for the table
    #[arg(long, value_name = "DIR", default_value = "target/coverage")]
    out: PathBuf,
}

type Simulate = dyn Fn(&mut Rng) -> Result<hazbayes::Table> + Sync;
type Estimate = dyn Fn(&Fit) -> Result<Interval> + Sync;

/// A way to simulate data, the model to fit, and what to ask of it.
struct Cell {
    name: String,
    simulate: Box<Simulate>,
    formula: &'static str,
    options: FitOptions,
    targets: Vec<Target>,
}

/// A quantity whose true value is known.
struct Target {
    name: String,
    truth: f64,
    estimate: Box<Estimate>,
}

impl Target {
    fn coefficient(name: &'static str, truth: f64) -> Self {
        let estimate = move |fit: &Fit| {
            let covariate = fit.names().iter().position(|known| known == name);
            let found = fit.posterior().coefficient_summary(covariate.context("no such term")?, 0);
            Ok(Interval { estimate: found.mean, lower: found.lower, upper: found.upper })
        };
        Self { name: format!("β {name}"), truth, estimate: Box::new(estimate) }
    }

    fn prediction(name: String, options: PredictOptions, truth: f64) -> Self {
        let estimate = move |fit: &Fit| {
            let found = fit.predict(None, &options, &())?.predictions[0];
            Ok(Interval { estimate: found.mean, lower: found.lower, upper: found.upper })
        };
        Self { name, truth, estimate: Box::new(estimate) }
    }
}

fn cells() -> Vec<Cell> {
    [baselines::cells(), terms::cells()].into_iter().flatten().collect()
}

impl Cell {
    /// Whether the fit to one data set converged, and its estimate of each target.
    fn replicate(&self, seed: u64) -> Result<(bool, Vec<Interval>)> {
        let table = (self.simulate)(&mut stream(seed, &[0]))?;
        let mut options = self.options.clone();
        options.sampling.seed = derive_seed(seed, &[1]);
        let fit = hazbayes::fit(&table, self.formula, &options)?;
        let estimates = self.targets.iter().map(|target| (target.estimate)(&fit));
        Ok((fit.converged(), estimates.collect::<Result<_>>()?))
    }
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut chosen = cells();
    chosen.retain(|cell| cell.name.contains(&arguments.only));
    ensure!(!chosen.is_empty(), "no cell's name holds `{}`", arguments.only);
    let count = arguments.replications as u64;
    ensure!(count >= 2, "--replications must be at least 2");

    let mut document = Document::new(&arguments.out)?;
    let bar = Bar::new("Fitting", chosen.len() * arguments.replications);
    let mut table = Table::new(["Cell", "Quantity", "Truth", "Bias / SD", "Coverage"]);
    let (mut lowest, mut unconverged) = ((u64::MAX, String::new()), 0);
    for cell in &chosen {
        // A cell's seed comes from its name, so that adding cells changes no other.
        let name: Vec<u64> = cell.name.bytes().map(u64::from).collect();
        let replicate = |index| {
            let outcome = cell.replicate(derive_seed(derive_seed(arguments.seed, &name), &[index]));
            bar.progress(Progress { done: index as usize, planned: arguments.replications });
            outcome.with_context(|| format!("in replication {} of `{}`", index + 1, cell.name))
        };
        let fits: Vec<_> = (0..count).into_par_iter().map(replicate).collect::<Result<_>>()?;
        let failed = fits.iter().filter(|(converged, _)| !converged).count();
        unconverged += failed;
        for (index, Target { name, truth, .. }) in cell.targets.iter().enumerate() {
            let found = || fits.iter().map(|(_, estimates)| estimates[index]);
            let covered = found().filter(|i| (i.lower..=i.upper).contains(truth)).count() as u64;
            let (mean, variance) =
                mean_and_variance(&found().map(|i| i.estimate).collect::<Vec<_>>());
            table.push([
                &cell.name,
                name,
                &format!("{truth:.4}"),
                &format!("{:.2}", (mean - truth) / variance.sqrt()),
                &format!("{:.3}", covered as f64 / count as f64),
            ]);
            lowest = lowest.min((covered, format!("{name} in `{}`", cell.name)));
        }
        bar.tell(&format!("{}: {failed} fits did not converge", cell.name));
    }
    drop(bar);
    document.heading(&format!("Coverage of 95% intervals, in {count} data sets a cell"));
    document.table(&table);
    let (covered, place) = lowest;
    document.check(
        Binomial::new(LEAST_COVERAGE, count)?.cdf(covered) >= FALSE_ALARM,
        &format!(
            "the lowest coverage is {:.3}, of {place} (limit {LEAST_COVERAGE}, less Monte Carlo \
             error). {unconverged} fits did not converge, and are included.",
            covered as f64 / count as f64
        ),
    );
    document.finish("coverage.md")
}
