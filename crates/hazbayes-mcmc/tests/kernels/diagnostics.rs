use hazbayes_mcmc::{Check, Summary, mcse_mean};

/// An autoregression driven by the Park-Miller generator, which R can repeat exactly.
fn series(length: usize, memory: f64) -> Vec<f64> {
    let (mut state, mut x) = (12345u64, 0.0);
    let mut next = |_| {
        state = state * 16807 % 2_147_483_647;
        x = memory * x + state as f64 / 2_147_483_647.0 - 0.5;
        x
    };
    (0..length).map(&mut next).collect()
}

/// R-hat, bulk ESS, tail ESS and MCSE from R's `posterior`, and the 2.5% quantile.
#[test]
fn diagnostics_match_r() {
    let tied = series(2000, 0.8).iter().map(|x| (3.0 * x).round()).collect();
    let cases = [
        (
            series(2000, 0.5),
            4,
            [1.006767438, 666.204381, 1082.861485, 0.01287479603, -0.5968188384],
        ),
        (
            series(4000, 0.995),
            2,
            [1.295908422, 6.029925707, 66.82087359, 0.9712808274, -3.090425708],
        ),
        (
            series(999, -0.6),
            3,
            [0.9975110354, 2986.266301, 844.7686098, 0.006825010438, -0.6731343982],
        ),
        (tied, 4, [1.022123773, 219.7498657, 430.1395401, 0.09980839798, -3.0]),
    ];
    for (values, chains, expected) in cases {
        let summary = Summary::new(&values, chains);
        let found = [
            summary.rhat,
            summary.ess_bulk,
            summary.ess_tail,
            mcse_mean(&values, chains),
            summary.lower,
        ];
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-7, "{found}, not {expected}");
        }
    }
}

#[test]
fn a_quantity_that_never_moved_converges_only_if_it_is_a_count_at_its_limit() {
    let summary = Summary::new(&[3.0; 4000], 4);
    assert!(summary.rhat.is_nan() && summary.ess_bulk.is_nan());
    assert!(Check::Count { most: 3 }.shortfall(&summary) <= 1.0);
    assert!(
        [Check::Count { most: 4 }, Check::Full].iter().all(|check| check.shortfall(&summary) > 1.0)
    );
}

#[test]
fn chains_stuck_apart_do_not_converge() {
    let values: Vec<f64> = (0..4000).map(|draw| f64::from(draw / 1000)).collect();
    assert!(Check::Count { most: 3 }.shortfall(&Summary::new(&values, 4)) > 1.0);
}

#[test]
fn one_draw_has_a_summary_but_no_diagnostics() {
    let summary = Summary::new(&[2.5], 1);
    assert_eq!((summary.mean, summary.lower, summary.upper), (2.5, 2.5, 2.5));
    assert!(summary.rhat.is_nan());
}
