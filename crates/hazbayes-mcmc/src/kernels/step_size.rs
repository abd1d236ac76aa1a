/// Nesterov's dual averaging, as Hoffman and Gelman (2014) use it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepSize {
    /// The size to try next.
    pub(crate) current: f64,
    /// The size to keep.
    pub(crate) average: f64,
    first: f64,
    shortfall: f64,
    count: f64,
}

impl StepSize {
    pub(crate) fn new(first: f64) -> Self {
        Self { current: first, average: first, first, shortfall: 0.0, count: 0.0 }
    }

    /// Learns from a step that was accepted with probability `acceptance`.
    pub(crate) fn learn(&mut self, acceptance: f64, target: f64) {
        self.count += 1.0;
        self.shortfall += (target - acceptance - self.shortfall) / (self.count + 10.0);
        self.current = self.first * (-8.0 * self.count.sqrt() * self.shortfall).exp();
        self.average *= (self.current / self.average).powf(self.count.powf(-0.75));
    }
}
