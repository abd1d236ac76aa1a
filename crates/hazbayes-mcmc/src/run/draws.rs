/// Draws of several quantities from chains of equal length.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    chains: usize,
    per_chain: usize,
    values: Vec<f64>,
}

impl Draws {
    /// Wraps `values` laid out by quantity, then chain, then iteration; `None` if they do not fill
    /// a whole number of quantities.
    pub fn new(chains: usize, per_chain: usize, values: Vec<f64>) -> Option<Self> {
        let total = chains.checked_mul(per_chain)?;
        (total > 0 && values.len().is_multiple_of(total)).then_some(Self {
            chains,
            per_chain,
            values,
        })
    }

    /// Makes room for more draws at the end of every chain. A run's draws are its largest value by
    /// far, so this and [`Self::halve`] work in place.
    pub(super) fn lengthen(&mut self, per_chain: usize) {
        let (runs, old) = (self.values.len() / self.per_chain, self.per_chain);
        self.values.reserve_exact(runs * (per_chain - old));
        self.values.resize(runs * per_chain, 0.0);
        for run in (0..runs).rev() {
            self.values.copy_within(run * old..(run + 1) * old, run * per_chain);
        }
        self.per_chain = per_chain;
    }

    /// Keeps every second draw.
    pub(super) fn halve(&mut self) {
        let (runs, kept) = (self.values.len() / self.per_chain, self.per_chain / 2);
        for run in 0..runs {
            for draw in 0..kept {
                self.values[run * kept + draw] = self.values[run * self.per_chain + 2 * draw + 1];
            }
        }
        self.values.truncate(runs * kept);
        self.per_chain = kept;
    }

    /// Stores a chain's draws from iteration `first` on, given one row of values for each.
    pub(super) fn write_rows(&mut self, chain: usize, first: usize, rows: &[f64]) {
        // Rows move a tile at a time, so that both sides of the copy stay in cache.
        const TILE: usize = 64;
        let width = self.width();
        for (tile, rows) in rows.chunks(TILE * width).enumerate() {
            for quantity in 0..width {
                let start = (quantity * self.chains + chain) * self.per_chain + first + tile * TILE;
                for (value, row) in self.values[start..].iter_mut().zip(rows.chunks_exact(width)) {
                    *value = row[quantity];
                }
            }
        }
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws in each chain.
    pub fn per_chain(&self) -> usize {
        self.per_chain
    }

    /// The number of draws over all chains.
    pub fn total(&self) -> usize {
        self.chains * self.per_chain
    }

    /// The number of quantities.
    pub fn width(&self) -> usize {
        self.values.len() / self.total()
    }

    /// Every draw of one quantity, chain after chain.
    pub fn column(&self, quantity: usize) -> &[f64] {
        &self.values[quantity * self.total()..][..self.total()]
    }

    /// Everything, in the layout that [`Draws::new`] takes.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}
