//! Values that the causes of one chain work out for each other.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Enough for one sweep of short trajectories.
const REMEMBERED: usize = 64;

/// The last few values, each under a hash of all that it depends on. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory(Arc<Mutex<VecDeque<(u64, f64)>>>);

impl Memory {
    fn entries(&self) -> MutexGuard<'_, VecDeque<(u64, f64)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn recall(&self, key: u64) -> Option<f64> {
        self.entries().iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub(super) fn note(&self, key: u64, value: f64) {
        let mut entries = self.entries();
        entries.truncate(REMEMBERED - 1);
        entries.push_front((key, value));
    }
}
