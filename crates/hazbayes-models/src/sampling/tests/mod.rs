mod density;

use hazbayes_data::{Dataset, Grouping, Observation};
use hazbayes_mcmc::{exponential, stream};
use rand::RngExt;

/// Rows of every kind in two strata, with weights, and covariates in `[-1, 1]` that often repeat.
pub(crate) fn random_data(seed: u64, rows: usize) -> Dataset {
    let mut rng = stream(seed, &[]);
    let mut covariates = vec![Vec::new(), Vec::new()];
    let observations = (0..rows).map(|i| {
        let entry = if rng.random() { 0.0 } else { 0.5 * exponential(&mut rng) };
        let left = entry + if i % 9 == 8 { 0.0 } else { exponential(&mut rng) };
        let width = [0.0, 0.0, f64::INFINITY, exponential(&mut rng)][rng.random_range(0..4)];
        covariates[0].push(if i % 3 == 0 { 0.5 } else { rng.random_range(-1.0..1.0) });
        covariates[1].push(f64::from(i % 5 < 2));
        Observation::interval(entry, left, left + width).unwrap()
    });
    let data = Dataset::new(observations.collect(), covariates).unwrap();
    let weights = (0..rows).map(|i| if i % 7 == 0 { 3.0 } else { 1.0 }).collect();
    data.with_strata((0..rows as u32).map(|i| i % 2).collect())
        .unwrap()
        .with_weights(weights)
        .unwrap()
}

/// The same rows with an offset, a term with an intercept and a slope in three levels, and a term
/// with an intercept for every two rows.
pub(crate) fn grouped(data: Dataset) -> Dataset {
    let (rows, slope) =
        (0..data.rows() as u32, data.covariates()[0].iter().map(|z| z + 2.0).collect());
    let few = Grouping::new(rows.clone().map(|i| i % 3).collect(), true, vec![slope]).unwrap();
    let many = Grouping::intercepts(rows.clone().map(|i| i / 2).collect()).unwrap();
    let data = data.with_offsets(rows.map(|i| f64::from(i % 4) * 0.3).collect()).unwrap();
    data.with_grouping(few).unwrap().with_grouping(many).unwrap()
}
