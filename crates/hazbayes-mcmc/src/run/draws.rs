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

    /// By chain and quantity, the draws from iteration `first` on.
    pub(super) fn chains_from(&mut self, first: usize) -> Vec<Vec<&mut [f64]>> {
        let mut chains = Vec::from_iter((0..self.chains).map(|_| Vec::new()));
        for (index, run) in self.values.chunks_mut(self.per_chain).enumerate() {
            chains[index % self.chains].push(&mut run[first..]);
        }
        chains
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
