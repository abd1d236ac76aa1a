use hazbayes_data::{Censoring, Observation};
use hazbayes_mcmc::{mean_and_variance, stream};
use hazbayes_study::{Cohort, Design, Distribution, Simulator};

const SUBJECTS: usize = 20_000;

fn simulator(lines: &str) -> Simulator {
    Simulator::new(
        Design::from_toml(&format!("replications = 2\nsample_sizes = [2]\n{lines}")).unwrap(),
    )
    .unwrap()
}

fn cohort(lines: &str) -> Cohort {
    simulator(lines).simulate(SUBJECTS, &mut stream(1, &[])).unwrap()
}

#[track_caller]
fn assert_mean(values: impl Iterator<Item = f64>, expected: f64) {
    let values: Vec<f64> = values.collect();
    let (mean, variance) = mean_and_variance(&values);
    assert!(
        (mean - expected).abs() < 4.0 * (variance / values.len() as f64).sqrt(),
        "{mean}, not {expected}"
    );
}

/// The true cumulative hazard from entry to the event is standard exponential.
#[track_caller]
fn assert_exact(lines: &str, cumulative: impl Fn(f64, f64) -> f64) {
    let cohort = cohort(lines);
    let rows = || cohort.observations.iter().zip(&cohort.covariates[0].1);
    let spent = || rows().map(|(row, &z)| cumulative(row.left(), z) - cumulative(row.entry(), z));
    assert_mean(spent(), 1.0);
    assert_mean(spent().map(|spent| f64::from(spent < 0.1)), -(-0.1f64).exp_m1());
    assert_mean(spent().map(|spent| spent * spent), 2.0);
}

#[test]
fn event_times_follow_the_hazard() {
    let with = |effect: &str| {
        format!(
            "covariates = [{{ name = 'z', distribution = {{ uniform = [0, 2] }}, effect = {effect} }}]"
        )
    };
    assert_exact(
        &format!(
            "gamma = 0.5\nbaseline = {{ scale = 2, power = 2 }}\nentry = {{ uniform = [0, 1] }}\n{}",
            with("3")
        ),
        |t, z| 2.0 * t.powi(3) / 3.0 + 1.5 * z * 2f64.sqrt() * t * t + 2.25 * z * z * t,
    );
    assert_exact(&format!("baseline = {{ scale = 1, power = -0.7 }}\n{}", with("-1")), |t, z| {
        t.powf(0.3) / 0.3 * (-z).exp()
    });
    assert_exact(
        &format!(
            "gamma = 1\nbaseline = {{ cuts = [1], values = [0.1, 50] }}\n{}",
            with("{ mean = 1, amplitude = 1, period = 2 }")
        ),
        |t, z| {
            let pi = std::f64::consts::PI;
            0.1 * t.min(1.0) + 50.0 * (t - 1.0).max(0.0) + z * (t + (1.0 - (pi * t).cos()) / pi)
        },
    );
}

#[test]
fn late_entry_favours_those_who_live_longer() {
    let cohort = cohort(
        "baseline = 1\nentry = { fixed = 1 }\ncovariates = [{ name = 'z', distribution = { bernoulli = 0.5 }, effect = 1 }]",
    );
    let [low, high] = [1.0, 1f64.exp()].map(|hazard| (-hazard).exp());
    assert_mean(cohort.covariates[0].1.iter().copied(), high / (low + high));
}

#[test]
fn censoring_is_solved_for_its_share() {
    let Some(Distribution::Uniform([0.0, c])) =
        simulator("baseline = 2\ncensoring = { share = 0.3 }").loss()
    else {
        panic!()
    };
    // Four standard errors of a share among the pilot's 50,000 subjects are at most 0.008.
    assert!((-(-2.0 * c).exp_m1() / (2.0 * c) - 0.3).abs() < 0.008);
}

#[test]
fn visits_bracket_the_event_on_their_grid() {
    let rows = cohort(
        "baseline = 0.5\nend = 3\nvisits = { gap = { log_normal = [-0.8, 0.4] }, round = 0.1 }",
    )
    .observations;
    let on_grid = |time: f64| time == (time * 10.0).round() / 10.0 && time <= 3.0;
    assert!(rows.iter().all(|row| on_grid(row.left())
        && on_grid(row.last())
        && row.censoring() != Censoring::Exact));

    let status = cohort("baseline = 0.5\nvisits = { gap = { fixed = 2 }, count = 1 }").observations;
    assert!(status.iter().all(|row| row.last() == 2.0 && (!row.has_event() || row.left() == 0.0)));
    assert_mean(status.iter().map(Observation::has_event).map(f64::from), -(-1f64).exp_m1());
}

#[test]
fn a_level_shares_its_effect_and_its_covariates() {
    let design = "baseline = 1\ngamma = 0.5\ngroups = [{ name = 'pair', size = 2, sd = 0.8 }]\n\
                  [[covariates]]\nname = 'z'\ndistribution = { normal = [0, 1] }\neffect = 0\n\
                  group = 'pair'";
    let Cohort { observations, covariates } = cohort(design);
    for (_, column) in &covariates {
        assert!(column.chunks(2).all(|pair| pair[0] == pair[1]) && column[1] != column[2]);
    }
    // Minus a log time is the level's effect plus a Gumbel variable, whose mean is Euler's constant.
    let effect = |row: &Observation| -row.left().ln() - 0.577_215_664_9;
    assert_mean(observations.chunks(2).map(|pair| effect(&pair[0]) * effect(&pair[1])), 0.64);
}
