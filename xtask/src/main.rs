//! Jobs for those who check or develop hazbayes. Run them with `cargo xtask`.

mod audit;
mod bench;
mod calibrate;
mod coverage;
mod document;
mod progress;
mod tables;

use std::process::ExitCode;

use clap::Parser;

/// Jobs for those who check or develop hazbayes
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Reproduce the papers' tables and figures, beside the published ones
    ReproduceTables(tables::Arguments),
    /// Check every sampler by simulation-based calibration
    Calibrate(calibrate::Arguments),
    /// Hold default fits to real data against R's survival package; needs Rscript and KMsurv
    Audit(audit::Arguments),
    /// Hold groups, clusters, weights and smooths against R; needs Rscript and coxme
    AuditTerms(audit::Arguments),
    /// Measure the coverage of default intervals on hard baselines, groups and smooths
    Coverage(coverage::Arguments),
    /// Time the command on each model and observation scheme, small and large
    Bench(bench::Arguments),
    /// Time the command beside coxph, coxme and Stan
    Peers(bench::peers::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::ReproduceTables(arguments) => tables::run(&arguments),
        Task::Calibrate(arguments) => calibrate::run(&arguments),
        Task::Audit(arguments) => audit::run(&arguments),
        Task::AuditTerms(arguments) => audit::terms::run(&arguments),
        Task::Coverage(arguments) => coverage::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Peers(arguments) => bench::peers::run(&arguments),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
