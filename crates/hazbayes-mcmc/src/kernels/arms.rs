//! Adaptive rejection Metropolis sampling (Gilks, Best and Tan, 1995).

use rand::RngExt;

use crate::{Rng, accept, truncated_exponential};

const MOST_POINTS: usize = 48;
const MOST_PROPOSALS: usize = 200;
const MOST_STEPS_OUT: usize = 12;
/// To keep the envelope finite, it takes a log density to be at most `DEPTH` below the highest
/// known, and −∞ to be `DROP` below the lowest.
const DEPTH: f64 = 1e12;
const DROP: f64 = 50.0;

/// A sampler for one-dimensional densities, log-concave or not. It holds only scratch space, so
/// one value serves every coordinate of a Gibbs sampler without allocating.
#[derive(Clone, Debug)]
pub struct Arms {
    /// Abscissae in order, with their log densities.
    points: Vec<(f64, f64)>,
    pieces: Vec<Piece>,
}

/// A line `height + slope · (x − at)`.
#[derive(Clone, Copy, Debug)]
struct Line {
    at: f64,
    height: f64,
    slope: f64,
}

impl Line {
    fn value(&self, x: f64) -> f64 {
        self.height + self.slope * (x - self.at)
    }
}

/// A stretch of the envelope, with the mass up to its end.
#[derive(Clone, Copy, Debug)]
struct Piece {
    from: f64,
    to: f64,
    line: Line,
    cumulative: f64,
}

impl Default for Arms {
    fn default() -> Self {
        Self {
            points: Vec::with_capacity(MOST_POINTS),
            pieces: Vec::with_capacity(2 * MOST_POINTS + 2),
        }
    }
}

impl Arms {
    /// The support of a density without bounds.
    pub const REAL_LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

    /// One update of `current` that leaves the density on `support` unchanged. Either end of the
    /// support may be infinite.
    ///
    /// `centre` and `scale` place the first abscissae. They need only be rough, but they **must
    /// not depend on `current`**, and `centre ± 1.6 · scale` should reach every mode: the envelope
    /// learns only where it is too high.
    pub fn step(
        &mut self,
        current: f64,
        support: (f64, f64),
        (centre, scale): (f64, f64),
        mut log_density: impl FnMut(f64) -> f64,
        rng: &mut Rng,
    ) -> f64 {
        // `max` turns NaN into −∞.
        let mut log_density = |x: f64| log_density(x).max(f64::NEG_INFINITY);
        self.first_points(support, centre, scale, &mut log_density);
        self.build(support);
        for _ in 0..MOST_PROPOSALS {
            let Some(proposal) = self.draw(rng) else { break };
            let height = log_density(proposal);
            let excess = height - self.envelope(proposal);
            if accept(excess, rng) {
                let current_excess = log_density(current) - self.envelope(current);
                let moves = accept(excess.max(0.0) - current_excess.max(0.0), rng);
                return if moves { proposal } else { current };
            }
            if self.insert(proposal, height) {
                self.build(support);
            }
        }
        current
    }

    fn first_points(
        &mut self,
        (lower, upper): (f64, f64),
        centre: f64,
        scale: f64,
        log_density: &mut impl FnMut(f64) -> f64,
    ) {
        let scale = scale.min((upper - lower) / 5.0);
        let centre = centre.max(lower + 2.0 * scale).min(upper - 2.0 * scale);
        self.points.clear();
        for offset in [-1.6, -0.5, 0.5, 1.6] {
            let x = centre + offset * scale;
            self.points.push((x, log_density(x)));
        }
        if self.points.iter().all(|point| point.1.is_infinite()) {
            self.insert(centre, log_density(centre));
        }
        // Step out until the density falls towards each end, or that end is reached.
        for side in [-1.0, 1.0] {
            for step in 0..MOST_STEPS_OUT {
                let last = self.points.len() - 1;
                let (outer, inner) = if side < 0.0 { (0, 1) } else { (last, last - 1) };
                let (outer, inner) = (self.points[outer], self.points[inner]);
                let x = outer.0 + side * scale * f64::from(2 << step);
                let found_mass = self.points.iter().any(|point| point.1.is_finite());
                if (found_mass && (outer.1 < inner.1 - 0.2 || outer.1.is_infinite()))
                    || !(lower < x && x < upper)
                {
                    break;
                }
                self.insert(x, log_density(x));
            }
        }
    }

    fn insert(&mut self, x: f64, height: f64) -> bool {
        let place = self.points.partition_point(|point| point.0 < x);
        let is_new = self.points.get(place).is_none_or(|point| point.0 != x);
        let inserted = is_new && self.points.len() < MOST_POINTS;
        if inserted {
            self.points.insert(place, (x, height));
        }
        inserted
    }

    /// Between two abscissae the envelope is the lower of the neighbouring chords, extended, but
    /// never below the chord between them.
    fn build(&mut self, (lower, upper): (f64, f64)) {
        let (points, pieces) = (&self.points, &mut self.pieces);
        let heights = points.iter().map(|point| point.1).filter(|height| height.is_finite());
        let (lowest, highest) =
            (heights.clone().fold(f64::NAN, f64::min), heights.fold(f64::NAN, f64::max));
        let floor = (lowest - DROP).max(highest - DEPTH);
        let flat =
            |i: usize, height: f64| Line { at: points[i].0, height: height.max(floor), slope: 0.0 };
        let chord = |i: usize| {
            let (&(x, height), &(next_x, next)) = (points.get(i)?, points.get(i + 1)?);
            let slope = (next.max(floor) - height.max(floor)) / (next_x - x);
            (height + next).is_finite().then(|| Line { slope, ..flat(i, height) })
        };
        pieces.clear();
        let mut push = |from, to, line| pieces.push(Piece { from, to, line, cumulative: 0.0 });
        let last = points.len() - 1;
        let least_decay = 0.1 / (points[last].0 - points[0].0);

        let tail = |end: usize, inner: usize| Line {
            slope: chord(inner).map_or(0.0, |line| line.slope),
            ..flat(end, points[end].1)
        };
        let mut line = tail(0, 0);
        if lower.is_infinite() {
            line.slope = line.slope.max(least_decay);
        }
        push(lower, points[0].0, line);
        for i in 0..last {
            let (from, to) = (points[i].0, points[i + 1].0);
            // Beside an impossible point the envelope stays level, until rejections find the edge.
            let own = chord(i).unwrap_or(flat(i, points[i].1.max(points[i + 1].1)));
            let is_possible = chord(i).is_some();
            let before = i.checked_sub(1).and_then(chord).filter(|_| is_possible);
            let after = chord(i + 1).filter(|_| is_possible);
            match (before, after) {
                (Some(before), Some(after))
                    if before.slope > own.slope && own.slope > after.slope =>
                {
                    let share = (own.slope - after.slope) / (before.slope - after.slope);
                    let crossing = (from + share * (to - from)).min(to);
                    push(from, crossing, before);
                    push(crossing, to, after);
                }
                (Some(before), None) if before.slope > own.slope => push(from, to, before),
                (None, Some(after)) if own.slope > after.slope => push(from, to, after),
                _ => push(from, to, own),
            }
        }
        let mut line = tail(last, last - 1);
        if upper.is_infinite() {
            line.slope = line.slope.min(-least_decay);
        }
        push(points[last].0, upper, line);

        let top = pieces.iter().fold(f64::NEG_INFINITY, |top, piece| top.max(piece.peak()));
        let mut total = 0.0;
        for piece in pieces {
            let (rate, width) = (piece.line.slope.abs(), piece.to - piece.from);
            let length = if rate == 0.0 { width } else { -(-rate * width).exp_m1() / rate };
            total += (piece.peak() - top).exp() * length;
            piece.cumulative = total;
        }
    }

    fn envelope(&self, x: f64) -> f64 {
        let index = self.pieces.partition_point(|piece| piece.to < x);
        self.pieces[index.min(self.pieces.len() - 1)].line.value(x)
    }

    /// A draw from the envelope; `None` when no abscissa has any density.
    fn draw(&self, rng: &mut Rng) -> Option<f64> {
        let mass = rng.random::<f64>() * self.pieces.last()?.cumulative;
        let piece = self.pieces.iter().find(|piece| piece.cumulative > mass)?;
        let (rate, width) = (piece.line.slope.abs(), piece.to - piece.from);
        let distance = match rate {
            0.0 => rng.random::<f64>() * width,
            _ => truncated_exponential(rate * width, rng) / rate,
        };
        Some(if piece.line.slope > 0.0 { piece.to - distance } else { piece.from + distance })
    }
}

impl Piece {
    fn peak(&self) -> f64 {
        self.line.value(if self.line.slope > 0.0 { self.to } else { self.from })
    }
}
