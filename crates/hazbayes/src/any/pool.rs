//! Pooling fits that may have several kinds of event.

use crate::{AnyFit, Error, Pooled, PooledCoefficient, SummaryOptions, pool, states};

impl AnyFit {
    /// Pools fits as [`pool`] does. With several kinds of event it pools each transition, and
    /// names its coefficients and hypotheses after it.
    pub fn pool(fits: &[&Self], options: &SummaryOptions) -> Result<Pooled, Error> {
        let labels = |fit: &Self| match fit {
            Self::Single(_) => Vec::new(),
            Self::States(fit) => fit.labelled().map(|(label, _)| label).collect(),
        };
        let names = fits.first().map_or(Vec::new(), |fit| labels(fit));
        Error::unless(fits.iter().all(|fit| labels(fit) == names), "the fits' transitions differ")?;
        let parts = |place: usize| fits.iter().map(|fit| &fit.parts()[place]).collect::<Vec<_>>();
        if names.is_empty() {
            return pool(&parts(0), options);
        }
        let (asked, mut each) = (fits[0].clone().summarised(options)?, Vec::new());
        for (place, label) in names.iter().enumerate() {
            let answered =
                asked.parts()[place].record.hypotheses.iter().map(|one| one.text.clone());
            let hypotheses = answered.filter(|_| !options.hypotheses.is_empty()).collect();
            let mut own = pool(&parts(place), &SummaryOptions { hypotheses, ..options.clone() })?;
            let names = own.coefficients.iter_mut().map(|term| &mut term.name);
            let texts = own.hypotheses.iter_mut().map(|hypothesis| &mut hypothesis.text);
            names.chain(texts).for_each(|name| *name = format!("{label}: {name}"));
            each.push(own);
        }
        let join = |mut all: Pooled, own: Pooled| {
            all.converged &= own.converged;
            all.coefficients.extend(own.coefficients);
            all.hypotheses.extend(own.hypotheses);
            all.notes = states::distinct([all.notes, own.notes].concat());
            all
        };
        let mut all = each.into_iter().reduce(join).expect("there is a transition");
        let count = all.coefficients.iter().map(|term| term.draws.len()).min().unwrap_or(0);
        for PooledCoefficient { draws, .. } in &mut all.coefficients {
            *draws = (0..count).map(|i| draws[i * draws.len() / count]).collect();
        }
        Ok(all)
    }
}
