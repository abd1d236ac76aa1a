//! The summary as words and tables.

use hazbayes_data::{Account, Effect};
use hazbayes_models::{Criteria, ModelSpec, Power, Sampler};
use hazbayes_report::Table;

use crate::format::{
    counted, estimate, fixed, interval, listed, plain, printable, significant, wrapped,
};
use crate::{
    Curve, FitSummary, GammaSummary, Interval, ReferenceEffects, Results, Statistics, ties,
};

/// A longer curve is shown at this many evenly spaced intervals.
const MOST_CURVE_ROWS: usize = 16;
const LABEL_WIDTH: usize = 10;
/// Stands in a header until the level is known.
pub(super) const INTERVAL: &str = "interval";
pub(super) const STATISTICS: [&str; 7] =
    ["mean", "sd", INTERVAL, "R-hat", "bulk ESS", "tail ESS", "MCSE"];

pub(super) fn title(spec: &ModelSpec) -> String {
    let changes = spec.effects.iter().any(|&effect| effect != Effect::Constant);
    let model = match spec.gamma {
        Power::Fixed(0.0) if changes => "Cox model".into(),
        Power::Fixed(0.0) => "Proportional hazards model (gamma = 0)".into(),
        Power::Fixed(1.0) => "Additive hazards model (gamma = 1)".into(),
        Power::Fixed(gamma) => format!("Box-Cox hazards model (gamma = {})", plain(gamma)),
        Power::Estimate => "Box-Cox hazards model (gamma estimated)".into(),
    };
    if changes { model + " with effects that change with time" } else { model }
}

impl Results for FitSummary {
    fn to_text(&self) -> String {
        let text = format!("{}\n\n", self.model.title) + &facts_text(self.overview());
        let text = text + &tables_text(self.tables());
        text + "\n" + &wrapped("", &printable(&self.verdict))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl FitSummary {
    /// What was fitted to what, as labels that each have some lines of text.
    pub fn overview(&self) -> Vec<(&'static str, Vec<String>)> {
        let model = &self.model;
        let mut time = format!(
            "{} to {}, in {}",
            plain(model.first_entry),
            plain(model.last_time),
            counted(self.cuts.len() + 1, "interval")
        );
        if model.conditional {
            time = format!(
                "{} to {}, with no baseline",
                plain(model.first_entry),
                plain(model.last_time)
            );
        } else if !self.cuts.is_empty() {
            time += &format!(" cut at {}", listed(self.cuts.iter().copied().map(plain)));
        }
        let by = if model.sampler == Sampler::Arms { " by ARMS" } else { "" };
        let (chains, draws) = (counted(model.chains, "chain"), counted(model.draws, "draw"));
        let mut overview =
            vec![("Formula", vec![self.formula.clone()]), ("Data", counts(&self.data))];
        overview.extend(self.group_sizes().map(|sizes| ("Groups", vec![sizes])));
        overview
            .extend(self.adjusted_for().map(|causes| ("Adjusted", vec![format!("for {causes}")])));
        if self.data.exact > 0 {
            overview.push(("Ties", vec![ties::in_words(self.rounding.as_ref())]));
        }
        if !model.strata.is_empty() {
            overview.push((
                "Strata",
                vec![listed(model.strata.iter().map(|name| format!("({name})")))],
            ));
        }
        overview.extend([
            ("Time", vec![time]),
            ("Priors", model.priors_in_words.clone()),
            ("Sampling", vec![format!("{chains} of {draws}{by}, seed {}", model.seed)]),
        ]);
        overview
    }

    /// The results, as tables with their titles.
    pub fn tables(&self) -> Vec<(String, Table)> {
        let mut tables = Vec::new();
        if !self.coefficients.is_empty() {
            let mut all = Table::new(["term"].iter().chain(&STATISTICS));
            let mut ratios = Table::new(["term", "hazard ratio", INTERVAL]);
            for coefficient in &self.coefficients {
                let name = [coefficient.name.clone()];
                all.push(name.iter().chain(&statistics(&coefficient.posterior)));
                if let Some(ratio) = &coefficient.hazard_ratio {
                    ratios.push(name.iter().chain(&ratio.cells()));
                }
            }
            tables.push(("Coefficients".into(), all));
            if self.model.fixed_gamma == Some(0.0) {
                tables.push(("Hazard ratios, for one unit of each term".into(), ratios));
            }
        }
        let is_proportional = self.model.fixed_gamma == Some(0.0);
        tables.extend(self.smooths.iter().map(|smooth| smooth.table(is_proportional)));
        tables.extend(super::groups::tables(&self.groups));
        tables.extend(self.reference_effects.as_ref().map(reference_table));
        tables.extend(self.gamma.iter().flat_map(gamma_tables));
        tables.extend(self.curves.iter().map(|curve| self.curve_table(curve)));
        tables.extend(crate::hypothesis::table(&self.hypotheses));
        tables.extend(self.criteria.as_ref().map(criteria_table));
        let heading = crate::format::interval_name(self.level);
        tables.iter_mut().for_each(|(_, table)| table.rename(INTERVAL, &heading));
        tables
    }

    /// What a coefficient is, for a heading.
    pub(crate) fn effect_scale(&self) -> &'static str {
        match self.model.fixed_gamma {
            Some(0.0) => "Log hazard ratio",
            Some(1.0) => "Hazard difference",
            _ => "Coefficient",
        }
    }

    fn curve_table(&self, curve: &Curve) -> (String, Table) {
        let (intervals, dynamic) = (curve.mean.len(), curve.effect == Effect::Dynamic);
        let shown = intervals.min(MOST_CURVE_ROWS);
        let mut title = format!("{} of {} over time", self.effect_scale(), curve.name);
        if shown < intervals {
            title += &format!(", in {shown} of the {intervals} intervals");
        }
        if dynamic {
            title += &format!(
                ". The probability that it is constant is {:.3}, and the mean number of pieces {:.1}",
                curve.constant_probability, curve.mean_pieces
            );
        }
        let is_proportional = self.model.fixed_gamma == Some(0.0);
        let header = ["from", "to", "mean", "sd", INTERVAL].into_iter();
        let header = header.chain(is_proportional.then_some("hazard ratio"));
        let mut table = Table::new(header.chain(dynamic.then_some("jumps since last row")));
        let mut previous = 0;
        for k in (0..shown).map(|row| row * (intervals - 1) / (shown - 1).max(1)) {
            let jumps = curve.jump_probability[previous..k].iter().sum::<f64>();
            let cells = [
                plain(if k == 0 { 0.0 } else { self.cuts[k - 1] }),
                self.cuts.get(k).map_or("on".into(), |&cut| plain(cut)),
                estimate(curve.mean[k]),
                estimate(curve.sd[k]),
                interval(curve.lower[k], curve.upper[k]),
            ];
            let cells =
                cells.into_iter().chain(is_proportional.then(|| estimate(curve.mean[k].exp())));
            table.push(cells.chain((dynamic && k > 0).then(|| fixed(jumps, 2))));
            previous = k;
        }
        (title, table)
    }
}

pub(crate) fn facts_text(facts: Vec<(&str, Vec<String>)>) -> String {
    let mut text = String::new();
    for (label, lines) in facts {
        for (index, line) in lines.iter().enumerate() {
            let label = format!("{:LABEL_WIDTH$}", if index == 0 { label } else { "" });
            text += &wrapped(&label, &printable(line));
        }
    }
    text
}

pub(crate) fn tables_text(tables: Vec<(String, Table)>) -> String {
    let titled =
        |(title, table): &(String, Table)| format!("\n{}{table}\n", wrapped("", &printable(title)));
    tables.iter().map(titled).collect()
}

/// The numbers of rows and of events, in words.
pub(crate) fn counts(data: &Account) -> Vec<String> {
    let mut rows = format!("{} used, {} dropped", counted(data.rows, "row"), data.dropped_rows());
    rows.extend(data.subjects.map(|count| format!("; {}", counted(count, "subject"))));
    rows.extend(data.total_weight.map(|total| format!("; total weight {total}")));
    if data.delayed_entry > 0 {
        rows += &format!("; {} with delayed entry", data.delayed_entry);
    }
    let mut events = counted(data.events, "event");
    if data.exact < data.events {
        events += &format!(
            " ({} exact, {} left-censored, {} interval-censored)",
            data.exact, data.left_censored, data.interval_censored
        );
    }
    vec![rows, format!("{events}, {} right-censored", data.right_censored)]
}

impl Interval {
    pub(crate) fn cells(&self) -> [String; 2] {
        [estimate(self.estimate), interval(self.lower, self.upper)]
    }
}

pub(super) fn statistics(of: &Statistics) -> [String; 7] {
    [
        estimate(of.mean),
        estimate(of.sd),
        interval(of.lower, of.upper),
        fixed(of.rhat, 3),
        fixed(of.ess_bulk, 0),
        fixed(of.ess_tail, 0),
        significant(of.mcse, 2),
    ]
}

fn reference_table(reference: &ReferenceEffects) -> (String, Table) {
    let mut title = format!("Effects at time {}", plain(reference.time));
    title.extend(reference.stratum.as_ref().map(|name| format!(" in the stratum {name}")));
    if reference.effects.len() > 1 {
        let held = reference.effects.iter().map(|e| format!("{} {}", e.name, estimate(e.held_at)));
        title +=
            &format!(", with other terms at their means among those at risk ({})", listed(held));
    }
    let header = ["term", "from", "to", "hazard ratio", INTERVAL, "difference", INTERVAL];
    let mut table = Table::new(header);
    for effect in &reference.effects {
        let step = [effect.name.clone(), plain(effect.from), plain(effect.to)];
        let (ratio, difference) = (effect.hazard_ratio.cells(), effect.hazard_difference.cells());
        table.push(step.iter().chain(&ratio).chain(&difference));
    }
    (title, table)
}

fn gamma_tables(gamma: &GammaSummary) -> [(String, Table); 2] {
    let mut shares = Table::new(["", "0 to 0.25", "0.25 to 0.5", "0.5 to 0.75", "0.75 to 1"]);
    for (name, bins) in [("prior", &gamma.prior_bins), ("posterior", &gamma.posterior_bins)] {
        let quarters = bins.chunks(bins.len().div_ceil(4).max(1));
        shares.push(
            [name.into()].into_iter().chain(quarters.map(|part| fixed(part.iter().sum(), 2))),
        );
    }
    [
        (
            "Gamma, from 0 for proportional to 1 for additive hazards".into(),
            Table::new(STATISTICS).row(statistics(&gamma.posterior)),
        ),
        ("Gamma's probabilities, with the prior as the truncation leaves it".into(), shares),
    ]
}

pub(crate) fn criteria_table(criteria: &Criteria) -> (String, Table) {
    let mut table = Table::new(["criterion", "value", "SE", "effective parameters", "better"]);
    for (name, value, error, parameters, better) in [
        ("PSIS-LOO", criteria.elpd_loo, Some(criteria.se_elpd_loo), Some(criteria.p_loo), "higher"),
        ("LPML", criteria.lpml, None, None, "higher"),
        ("WAIC", criteria.waic, None, Some(criteria.p_waic), "lower"),
        ("DIC", criteria.dic, None, Some(criteria.p_dic), "lower"),
    ] {
        let cell = |value: Option<f64>| value.map(|value| fixed(value, 1)).unwrap_or_default();
        table.push([name.into(), fixed(value, 1), cell(error), cell(parameters), better.into()]);
    }
    let (subjects, draws) =
        (counted(criteria.subjects, "subject"), counted(criteria.draws, "draw"));
    (format!("Criteria, from {subjects} and {draws}"), table)
}
