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

    /// Gathers chains that each hold one row of `width` values for every iteration.
    pub(crate) fn from_rows<'a>(
        chains: impl ExactSizeIterator<Item = &'a [f64]>,
        per_chain: usize,
        width: usize,
    ) -> Self {
        // Rows move a tile at a time, so that both sides of the copy stay in cache.
        const TILE: usize = 64;
        let count = chains.len();
        let mut values = vec![0.0; count * per_chain * width];
        for (chain, rows) in chains.enumerate() {
            for (tile, rows) in rows.chunks(TILE * width).enumerate() {
                for quantity in 0..width {
                    let start = (quantity * count + chain) * per_chain + tile * TILE;
                    for (value, row) in values[start..].iter_mut().zip(rows.chunks_exact(width)) {
                        *value = row[quantity];
                    }
                }
            }
        }
        Self { chains: count, per_chain, values }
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
