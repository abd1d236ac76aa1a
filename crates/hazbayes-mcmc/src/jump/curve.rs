//! Step functions, their prior, and the quadratic that stands in for their likelihood.

use std::ops::Range;

/// The prior on where a curve may jump.
#[derive(Clone, Debug, PartialEq)]
pub enum Pieces {
    /// A step at every cut, with variance ω times its share. An infinite share makes the two sides
    /// independent, and each then needs an anchor.
    Every {
        /// One share for each cut.
        shares: Vec<f64>,
    },
    /// `P(J)` is proportional to `ratioᴶ`, and given `J` all sets of positions are equally likely.
    /// Each step has variance ω.
    Random {
        /// 1 is uniform.
        ratio: f64,
    },
}

/// The prior variance of a curve's level at an anchor, where its prior mean is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LevelVariance {
    /// This value.
    Fixed(f64),
    /// This multiple of ω.
    Multiple(f64),
}

/// The prior on ω.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepVariance {
    /// ω is known.
    Fixed(f64),
    /// ω is inverse-gamma.
    InverseGamma {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
    },
}

impl StepVariance {
    /// The log density of ln ω, up to a constant.
    pub(super) fn log_density(self, log_variance: f64) -> f64 {
        match self {
            Self::Fixed(_) => 0.0,
            Self::InverseGamma { shape, scale } => {
                -shape * log_variance - scale * (-log_variance).exp()
            }
        }
    }

    pub(super) fn typical(self) -> f64 {
        match self {
            Self::Fixed(variance) => variance,
            Self::InverseGamma { shape, scale } => scale / shape,
        }
    }
}

/// The prior of a curve that is constant on each interval, and whose steps are normal.
#[derive(Clone, Debug, PartialEq)]
pub struct CurvePrior {
    /// The number of intervals, at least 1.
    pub intervals: usize,
    /// Where the curve jumps.
    pub pieces: Pieces,
    /// The intervals, in order, whose levels have a prior of their own: usually just the first.
    pub anchors: Vec<usize>,
    /// That prior's variance.
    pub level_variance: LevelVariance,
    /// The prior on ω.
    pub step_variance: StepVariance,
}

impl CurvePrior {
    /// The precision of the level at an anchor.
    pub(super) fn level_precision(&self, variance: f64) -> f64 {
        match self.level_variance {
            LevelVariance::Fixed(fixed) => fixed.recip(),
            LevelVariance::Multiple(factor) => (factor * variance).recip(),
        }
    }

    /// The precision of a step at the start of `interval`, times ω; 0 at the two ends.
    #[inline]
    pub(super) fn step_weight(&self, interval: usize) -> f64 {
        match &self.pieces {
            _ if interval == 0 || interval == self.intervals => 0.0,
            Pieces::Every { shares } => shares[interval - 1].recip(),
            Pieces::Random { .. } => 1.0,
        }
    }
}

/// A step function, with its step variance ω.
#[derive(Clone, Debug)]
pub(super) struct Curve {
    /// The first interval of each piece, and then the number of intervals.
    pub(super) edges: Vec<usize>,
    pub(super) levels: Vec<f64>,
    pub(super) variance: f64,
}

impl Curve {
    pub(super) fn new(prior: &CurvePrior, values: &[f64]) -> Self {
        let is_fixed = matches!(prior.pieces, Pieces::Every { .. });
        let mut edges: Vec<usize> = (0..=prior.intervals).collect();
        edges.retain(|&k| is_fixed || k % prior.intervals == 0 || values[k - 1] != values[k]);
        // Both have room for every jump, so that a birth never allocates.
        let mut levels = Vec::with_capacity(prior.intervals);
        levels.extend(edges.iter().filter_map(|&k| values.get(k)));
        Self { edges, levels, variance: prior.step_variance.typical() }
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.edges.clone_from(&other.edges);
        self.levels.clone_from(&other.levels);
        self.variance = other.variance;
    }

    #[inline]
    pub(super) fn range(&self, piece: usize) -> Range<usize> {
        self.edges[piece]..self.edges[piece + 1]
    }

    pub(super) fn write_values(&self, values: &mut [f64]) {
        for (piece, &level) in self.levels.iter().enumerate() {
            values[self.range(piece)].fill(level);
        }
    }
}

/// The log density `linear · θ − precision · θ² / 2`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Potential {
    pub(super) linear: f64,
    pub(super) precision: f64,
}

impl Potential {
    /// With a normal step of this precision to a fixed level.
    #[inline]
    pub(super) fn tied(self, level: f64, precision: f64) -> Self {
        Self { linear: self.linear + precision * level, precision: self.precision + precision }
    }

    #[inline]
    pub(super) fn at(self, level: f64) -> f64 {
        level * (self.linear - 0.5 * self.precision * level)
    }
}

/// The stand-in likelihood, as running sums so that any piece costs the same.
#[derive(Clone, Debug)]
pub(super) struct Quadratic {
    sums: Vec<Potential>,
    anchors_before: Vec<f64>,
}

impl Quadratic {
    pub(super) fn new(prior: &CurvePrior) -> Self {
        let before = |k: usize| prior.anchors.partition_point(|&anchor| anchor < k) as f64;
        Self {
            sums: vec![Potential::default(); prior.intervals + 1],
            anchors_before: (0..=prior.intervals).map(before).collect(),
        }
    }

    pub(super) fn set(&mut self, reference: &[f64], slopes: &[f64], curvatures: &[f64]) {
        for (k, at) in reference.iter().enumerate() {
            let usable = slopes[k].is_finite() && curvatures[k].is_finite();
            let (slope, curvature) =
                if usable { (slopes[k], curvatures[k].max(0.0)) } else { (0.0, 0.0) };
            self.sums[k + 1] = self.sums[k].tied(*at, curvature);
            self.sums[k + 1].linear += slope;
        }
    }

    /// A piece's stand-in likelihood, with the level's own prior if it holds an anchor.
    #[inline]
    pub(super) fn piece(&self, range: Range<usize>, level_precision: f64) -> Potential {
        let (before, after) = (self.sums[range.start], self.sums[range.end]);
        let anchors = self.anchors_before[range.end] - self.anchors_before[range.start];
        Potential {
            linear: after.linear - before.linear,
            precision: after.precision - before.precision + anchors * level_precision,
        }
    }

    pub(super) fn log_likelihood(&self, curve: &Curve) -> f64 {
        let pieces = curve.levels.iter().enumerate();
        pieces.map(|(piece, &level)| self.piece(curve.range(piece), 0.0).at(level)).sum()
    }
}
