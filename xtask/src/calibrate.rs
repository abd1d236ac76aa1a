//! `cargo xtask calibrate`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use hazbayes::{Effect, Power, Sampler};
use hazbayes_mcmc::derive_seed;
use hazbayes_report::{Axis, Figure, Layer, Panel, Table};
use hazbayes_study::{Calibration, Family, Fault, Ranks, Scheme, Term};

use crate::document::Document;
use crate::progress::Bar;

/// The chance that a whole run fails although every sampler is right.
const FALSE_ALARM: f64 = 0.01;
const BINS: usize = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// Simulations for each combination
    #[arg(long, value_name = "N", default_value_t = 1000)]
    simulations: usize,
    /// Only combinations whose name holds this, such as `dynamic` or `visits-arms`
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Make a mistake on purpose, where it applies, to see the check fail
    #[arg(long, value_parser = ["truncation", "jacobian", "rivals"])]
    without: Option<String>,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder for the table and the rank plots
    #[arg(long, value_name = "DIR", default_value = "target/calibration")]
    out: PathBuf,
}

fn combinations() -> Vec<(String, Calibration)> {
    let fixed = [0.0, 0.3, 0.5, 1.0]
        .map(|gamma| (format!("gamma{gamma}"), Family::BoxCox(Power::Fixed(gamma))));
    let others = [
        ("estimated", Family::BoxCox(Power::Estimate)),
        ("varying", Family::Curve(Effect::Varying)),
        ("dynamic", Family::Curve(Effect::Dynamic)),
        ("jumps", Family::Jumps),
    ];
    let schemes = [
        ("right", Scheme::Right, false),
        ("late", Scheme::Late, false),
        ("visits", Scheme::Visits, false),
        ("status", Scheme::CurrentStatus, false),
        ("mixed", Scheme::Mixed, false),
        ("explicit", Scheme::Mixed, true),
        ("strata", Scheme::ManyStrata, false),
    ];
    let mut all = Vec::new();
    for (model, family) in
        fixed.into_iter().chain(others.map(|(name, family)| (name.into(), family)))
    {
        // Strata under the default baseline, and a baseline with jumps, need only some of the models.
        let is_wanted = |setting: &str| match setting {
            "mixed" => ["gamma0.5", "dynamic", "jumps"].contains(&model.as_str()),
            "strata" => ["gamma0", "gamma0.3", "dynamic"].contains(&model.as_str()),
            _ => family != Family::Jumps,
        };
        for (setting, scheme, explicit_priors) in
            schemes.into_iter().filter(|scheme| is_wanted(scheme.0))
        {
            for (method, sampler) in [("auto", Sampler::Auto), ("arms", Sampler::Arms)] {
                all.push((
                    format!("{model}-{setting}-{method}"),
                    Calibration { family, explicit_priors, scheme, sampler, fault: None },
                ));
            }
        }
    }
    for (model, effect) in [("constant", Effect::Constant), ("dynamic", Effect::Dynamic)] {
        for &(setting, scheme, _) in &schemes[2..5] {
            // Some data that the default priors give take minutes to fit.
            let explicit_priors = true;
            let (family, sampler) = (Family::Competing(effect), Sampler::Auto);
            let calibration = Calibration { family, explicit_priors, scheme, sampler, fault: None };
            all.push((format!("competing-{model}-{setting}-auto"), calibration));
        }
    }
    all.extend(term_combinations());
    all
}

/// Each further term, on a mix of all observation schemes.
fn term_combinations() -> impl Iterator<Item = (String, Calibration)> {
    let [zero, half, general] = [0.0, 0.5, 0.3].map(Power::Fixed);
    let terms = [
        ("varying", Term::Curve(Effect::Varying), [half, Power::Estimate]),
        ("dynamic", Term::Curve(Effect::Dynamic), [half, general]),
        ("offset", Term::Offset, [zero, half]),
        ("smooth", Term::Smooth, [zero, half]),
        ("centres", Term::Centres, [zero, half]),
        ("pairs", Term::Pairs, [zero, general]),
        ("slopes", Term::Slopes, [zero, half]),
        ("student", Term::StudentT, [zero, half]),
        ("horseshoe", Term::Horseshoe, [zero, half]),
    ];
    terms.into_iter().flat_map(|(name, term, powers)| {
        powers.map(|gamma| {
            let power = match gamma {
                Power::Fixed(gamma) => format!("gamma{gamma}"),
                Power::Estimate => "estimated".into(),
            };
            let calibration = Calibration {
                family: Family::With(term, gamma),
                explicit_priors: false,
                scheme: Scheme::Mixed,
                sampler: Sampler::Auto,
                fault: None,
            };
            (format!("term-{name}-{power}"), calibration)
        })
    })
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let fault = arguments.without.as_deref().map(|name| match name {
        "jacobian" => Fault::NoJacobian,
        "rivals" => Fault::NoRivals,
        _ => Fault::NoTruncation,
    });
    let applies = |calibration: &Calibration| match fault {
        Some(fault) if matches!(calibration.family, Family::Competing(_)) => {
            fault == Fault::NoRivals
        }
        Some(Fault::NoRivals) => false,
        Some(Fault::NoJacobian) => calibration.explicit_priors,
        Some(Fault::NoTruncation) => {
            !matches!(calibration.scheme, Scheme::Right | Scheme::CurrentStatus)
        }
        None => true,
    };
    let all = combinations().into_iter().zip(0..);
    let chosen: Vec<_> = all
        .filter(|((name, calibration), _)| name.contains(&arguments.only) && applies(calibration))
        .collect();
    ensure!(!chosen.is_empty(), "no combination's name holds `{}`", arguments.only);
    ensure!(arguments.simulations >= 20, "--simulations must be at least 20");

    let mut document = Document::new(&arguments.out)?;
    let bar = Bar::new("Calibrating", chosen.len() * arguments.simulations);
    let mut table = Table::new(["Combination", "Quantities", "Smallest p", "For", "Poorly mixed"]);
    let (mut tests, mut smallest) = (0, 1f64);
    for ((name, calibration), index) in chosen {
        let (seed, started) = (derive_seed(arguments.seed, &[index]), Instant::now());
        let (ranks, poorly_mixed) =
            Calibration { fault, ..calibration }.run(arguments.simulations, seed, &bar)?;
        let (p_value, worst) = ranks
            .iter()
            .map(|ranks| (ranks.p_value(), &ranks.name))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are quantities");
        (tests, smallest) = (tests + ranks.len(), smallest.min(p_value));
        table.push([
            &name,
            &ranks.len().to_string(),
            &format!("{p_value:.1e}"),
            worst,
            &poorly_mixed.to_string(),
        ]);
        bar.tell(&format!(
            "{name}: smallest p {p_value:.1e}, {poorly_mixed} poorly mixed, {:.1?}",
            started.elapsed()
        ));
        let figure = Figure::new(ranks.iter().map(histogram))
            .columns(3)
            .panel_height(130)
            .description(&name);
        document.write(&format!("{name}.svg"), &figure.to_svg())?;
    }
    drop(bar);
    document
        .heading(&format!("Calibration, with {} simulations a combination", arguments.simulations));
    document.table(&table);
    let limit = FALSE_ALARM / tests as f64;
    document.check(
        smallest >= limit,
        &format!("the smallest of {tests} p-values is {smallest:.1e} (limit {limit:.1e})."),
    );
    document.finish("calibration.md")
}

/// With the band in which about 99% of bars fall when the ranks are uniform.
fn histogram(ranks: &Ranks) -> Panel {
    let mut counts = [0.0; BINS];
    ranks
        .values
        .iter()
        .for_each(|rank| counts[((rank * BINS as f64) as usize).min(BINS - 1)] += 1.0);
    let edges: Vec<f64> = (0..=BINS).map(|bin| bin as f64 / BINS as f64).collect();
    let expected = ranks.values.len() as f64 / BINS as f64;
    let spread = 2.58 * (expected * (1.0 - 1.0 / BINS as f64)).sqrt();
    Panel::new("Rank", Axis::new("Count").including(0.0))
        .title(&ranks.name)
        .layer(Layer::histogram(&edges, &counts))
        .layer(Layer::band(&[0.0, 1.0], &[expected - spread; 2], &[expected + spread; 2]).neutral())
}
