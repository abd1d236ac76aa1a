//! Trace and rank plots of the quantities that matter most or mix worst.

use hazbayes_models::Parameter;
use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::{Drawn, Report, evenly, left_out};
use crate::summary::describe;

const MOST_QUANTITIES: usize = 6;
const MOST_CHAINS: usize = 6;
const MOST_TRACED_DRAWS: usize = 250;
const RANK_BINS: usize = 10;

pub(super) fn trace(report: &Report) -> Drawn {
    let per_chain = report.fit.posterior().draws().per_chain();
    let stride = per_chain.div_ceil(MOST_TRACED_DRAWS);
    let places: Vec<f64> = (1..=per_chain).step_by(stride).map(|place| place as f64).collect();
    let (figure, rest) = draw(report, |values| {
        let line = |chain: &[f64]| {
            Layer::line(&places, &chain.iter().copied().step_by(stride).collect::<Vec<_>>()).thin()
        };
        (Panel::new(Axis::new("Draw").integers(), ""), values.chunks(per_chain).map(line).collect())
    });
    let thinned = if stride > 1 { format!(", one in every {stride}") } else { String::new() };
    let caption = format!(
        "Each chain's draws after warm-up{thinned}. Chains that have converged overlap and show \
         no trend. A curve or the baseline is shown in the interval where it mixes worst.{rest}"
    );
    Ok((figure, caption))
}

pub(super) fn rank(report: &Report) -> Drawn {
    let per_chain = report.fit.posterior().draws().per_chain();
    let (edges, even) = (evenly(0.0, 1.0, RANK_BINS), 1.0 / RANK_BINS as f64);
    let (figure, rest) = draw(report, |values| {
        let share = Axis::new("Share of the chain").including(0.0).including(2.0 * even);
        let steps =
            rank_shares(values, per_chain).into_iter().map(|bins| Layer::step(&edges, &bins));
        (Panel::new("Rank among all draws", share).layer(Layer::horizontal(even)), steps.collect())
    });
    let caption = format!(
        "Where each chain's draws rank among those of all chains. Chains that have converged stay \
         near the level line.{rest}"
    );
    Ok((figure, caption))
}

/// `panel` gives, for one quantity's draws, an empty panel and a layer for each chain.
fn draw(report: &Report, panel: impl Fn(&[f64]) -> (Panel, Vec<Layer>)) -> (Figure, String) {
    let posterior = report.fit.posterior();
    let panels = chosen_columns(report).into_iter().map(|column| {
        let (blank, layers) = panel(posterior.draws().column(column));
        let styled = |(i, layer): (usize, Layer)| layer.series(i).label(format!("Chain {}", i + 1));
        let parameter = posterior.parameters()[column];
        let log = if matches!(parameter, Parameter::LogHazard(..)) { "log of " } else { "" };
        let title = format!("{log}{}", describe(report.fit, parameter).replace('`', ""));
        blank.title(title).layers(layers.into_iter().take(MOST_CHAINS).enumerate().map(styled))
    });
    let rest = left_out(MOST_CHAINS, posterior.draws().chains(), "chains");
    (Figure::new(panels).panel_height(180), rest)
}

/// The worst-mixing column of each covariate, of the baseline and of γ, and then of the rest;
/// whatever keeps the fit from converging comes first.
fn chosen_columns(report: &Report) -> Vec<usize> {
    let posterior = report.fit.posterior();
    let (parameters, summaries) = (posterior.parameters(), posterior.summaries());
    let family = |column: usize| match parameters[column] {
        Parameter::Gamma => (0, 0),
        Parameter::Coefficient(j) | Parameter::Level(j, _) => {
            let spec = &report.structure().spec;
            (1, spec.smooth_of(j).map_or(j, |smooth| spec.smooths[smooth].start.saturating_sub(1)))
        }
        Parameter::GroupSd(term, _) => (0, 1 + term),
        Parameter::LogHazard(..) => (2, 0),
        Parameter::Pieces(j) | Parameter::BaselinePieces(j) => (3, j),
        Parameter::GroupEffect(term, ..) => (5, term),
        _ => (4, column),
    };
    let shortfall =
        |column: usize| report.structure().check(parameters[column]).shortfall(&summaries[column]);
    let worst = posterior.worst_unconverged().and_then(|(worst, _)| posterior.column_of(worst));
    let mut columns: Vec<usize> = (0..parameters.len()).collect();
    columns.sort_by(|&a, &b| family(a).cmp(&family(b)).then(shortfall(b).total_cmp(&shortfall(a))));
    columns.dedup_by_key(|column| family(*column));
    columns.retain(|&column| Some(column) != worst);
    worst.into_iter().chain(columns).take(MOST_QUANTITIES).collect()
}

/// For each chain, the share of its draws in each equal part of the ranks. Tied draws are spread
/// over the ranks that they share, so that a count is as level as any other quantity.
fn rank_shares(values: &[f64], per_chain: usize) -> Vec<[f64; RANK_BINS]> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut shares = vec![[0.0; RANK_BINS]; values.len() / per_chain];
    let place = |rank: usize| (rank * RANK_BINS) as f64 / values.len() as f64;
    let mut rank = 0;
    for ties in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let (from, to) = (place(rank), place(rank + ties.len()));
        for draw in ties {
            for (bin, share) in shares[draw / per_chain].iter_mut().enumerate() {
                let overlap = (to.min(bin as f64 + 1.0) - from.max(bin as f64)).max(0.0);
                *share += overlap / (to - from) / per_chain as f64;
            }
        }
        rank += ties.len();
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percentages(values: &[f64]) -> Vec<[f64; RANK_BINS]> {
        let shares = rank_shares(values, values.len() / 2);
        shares.into_iter().map(|bins| bins.map(|share| (100.0 * share).round())).collect()
    }

    #[test]
    fn chains_that_do_not_overlap_fill_opposite_halves() {
        let values: Vec<f64> = (0..40).map(f64::from).collect();
        let [low, high] =
            [0, 1].map(|half| std::array::from_fn(|bin| if bin / 5 == half { 20.0 } else { 0.0 }));
        assert_eq!(percentages(&values), [low, high]);
    }

    #[test]
    fn tied_draws_are_level() {
        assert_eq!(percentages(&[1.0, 1.0, 2.0, 2.0, 1.0, 1.0]), [[10.0; RANK_BINS]; 2]);
    }
}
