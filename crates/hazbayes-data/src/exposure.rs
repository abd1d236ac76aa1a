use crate::{Grid, Observation};

/// For each interval of each stratum, sums over rows of the time spent there times some values.
/// A row costs the same however many intervals it crosses.
#[derive(Clone, Debug)]
pub struct ExposureSums<'a> {
    grid: &'a Grid,
    width: usize,
    /// From rows that spend part of a cell.
    sums: Vec<f64>,
    /// Differences whose running sums, from the last interval back, are the values and the number
    /// of the rows that spend the whole of a cell.
    changes: Vec<f64>,
    counts: Vec<i64>,
}

impl<'a> ExposureSums<'a> {
    /// Zeros, for rows that each have `width` values.
    pub fn new(grid: &'a Grid, strata: usize, width: usize) -> Self {
        let cells = strata * grid.intervals();
        let zeros = vec![0.0; cells * width];
        Self { grid, width, sums: zeros.clone(), changes: zeros, counts: vec![0; cells] }
    }

    /// Adds the time in `(from, to]`, times `weight`, times each of `values`.
    pub fn add(&mut self, stratum: usize, (from, to): (f64, f64), weight: f64, values: &[f64]) {
        if from >= to {
            return;
        }
        let (span, origin) = (self.grid.span(from, to), stratum * self.grid.intervals());
        let (first, last) = (span.start, span.end - 1);
        let add = |sums: &mut [f64], k: usize, factor: f64| {
            let sums = &mut sums[(origin + k) * self.width..];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
        };
        add(&mut self.sums, last, weight * self.grid.overlap(last, from, to));
        if first < last {
            add(&mut self.changes, last - 1, weight);
            self.counts[origin + last - 1] += 1;
            if from > 0.0 {
                add(&mut self.sums, first, weight * self.grid.overlap(first, from, to));
                add(&mut self.changes, first, -weight);
                self.counts[origin + first] -= 1;
            }
        }
    }

    /// Adds a row's time at risk, counting half of the range in which a bracketed event lies.
    pub fn add_row(&mut self, stratum: usize, row: &Observation, weight: f64, values: &[f64]) {
        self.add(stratum, (row.entry(), row.left()), weight, values);
        self.add(stratum, (row.left(), row.last()), 0.5 * weight, values);
    }

    /// The sums, by stratum, then interval, then value. They are exactly 0 where no row was.
    pub fn finish(mut self) -> Vec<f64> {
        let (intervals, mut whole, mut count) = (self.grid.intervals(), vec![0.0; self.width], 0);
        for cell in (0..self.counts.len()).rev() {
            let (k, place) = (cell % intervals, cell * self.width..(cell + 1) * self.width);
            count = if k + 1 == intervals { 0 } else { count + self.counts[cell] };
            let terms = self.sums[place.clone()].iter_mut().zip(&self.changes[place]);
            for (whole, (sum, change)) in whole.iter_mut().zip(terms) {
                *whole = if count == 0 { 0.0 } else { *whole + change };
                *sum +=
                    if count == 0 { 0.0 } else { *whole * (self.grid.end(k) - self.grid.start(k)) };
            }
        }
        self.sums
    }
}
