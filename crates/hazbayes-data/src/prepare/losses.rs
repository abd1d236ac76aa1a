//! Refusing data in which the rows that would be dropped hold most of one outcome.

use super::times::{Fault, Times};
use crate::mention::Mention;
use crate::{InputError, Table, quote_name};

/// Fewer rows than this are dropped with only the usual note.
const FEWEST_LOST: usize = 3;
/// How many standard errors apart two outcomes' losses must be, so that chance does not refuse data.
const LEAST_SEPARATION: f64 = 3.0;
/// The share of rows with no status from which a status with one value is taken to be half written.
const LEAST_UNMARKED: f64 = 0.02;

/// The rows kept and lost, among those with one outcome.
#[derive(Clone, Copy, Default)]
struct Tally {
    kept: usize,
    lost: usize,
}

impl Tally {
    fn rows(self) -> f64 {
        (self.kept + self.lost) as f64
    }

    fn share_kept(self) -> f64 {
        self.kept as f64 / self.rows()
    }

    /// Whether under half as many of these rows are kept as of the others, beyond chance.
    fn is_drained(self, other: Self) -> bool {
        let pooled = (self.kept + other.kept) as f64 / (self.rows() + other.rows());
        let error = (pooled * (1.0 - pooled) * (1.0 / self.rows() + 1.0 / other.rows())).sqrt();
        self.lost >= FEWEST_LOST
            && self.share_kept() < other.share_kept() / 2.0
            && other.share_kept() - self.share_kept() > LEAST_SEPARATION * error
    }
}

pub(super) fn check(
    table: &Table,
    times: &Times,
    kept: &[usize],
    faults: &[(Fault, Vec<usize>)],
) -> Result<(), InputError> {
    let faults = || faults.iter().filter(|(fault, _)| *fault != Fault::ZeroWeight);
    if faults().map(|(_, rows)| rows.len()).sum::<usize>() < FEWEST_LOST {
        return Ok(());
    }
    let count = |rows: &[usize], outcome| {
        rows.iter().filter(|&&row| times.has_event(row) == outcome).count()
    };
    let [censored, events] = [false, true].map(|event| Tally {
        kept: count(kept, Some(event)),
        lost: faults().map(|(_, rows)| count(rows, Some(event))).sum(),
    });

    let unmarked =
        faults().find(|(fault, _)| matches!(fault, Fault::Missing(n) if times.is_status(n)));
    if let Some((Fault::Missing(name), rows)) = unmarked
        && censored.rows() == 0.0
        && rows.len() >= FEWEST_LOST
        && rows.len() as f64 >= LEAST_UNMARKED * events.rows()
    {
        let status = spelt(table, name);
        return Err(table.error(format!(
            "`{name}` marks only events, and is missing in {}. If those are censored, write \
             coalesce({status}, 0) in Surv(); to leave them out, pass {option}",
            table.locate(rows),
            option = known(table, name)
        )));
    }

    for (event, tally, other) in [(false, censored, events), (true, events, censored)] {
        let worst = faults().max_by_key(|(_, rows)| count(rows, Some(event)));
        let Some((fault, _)) = worst.filter(|_| tally.is_drained(other)) else { continue };
        let remedy = match fault {
            Fault::Missing(name) if times.is_time(name) => format!(
                "If another column has their times, write coalesce({}, OTHER) in Surv(). To leave \
                 them out all the same, pass {option}",
                spelt(table, name),
                option = known(table, name)
            ),
            Fault::Missing(name) => format!(
                "Remove it from the model if the outcome decides whether it is known. To leave \
                 them out all the same, pass {option}",
                option = known(table, name)
            ),
            _ => format!(
                "Correct them, or leave them out with {option}",
                option = Mention::Name("subset")
            ),
        };
        let [these, those] = if event { ["with", "without"] } else { ["without", "with"] };
        return Err(table.error(format!(
            "{} of the {} rows {these} an event would be dropped, against {} of the {} {those}, \
             which would bias the fit. In most of them {fault}. {remedy}",
            tally.lost,
            tally.rows(),
            other.lost,
            other.rows()
        )));
    }
    Ok(())
}

/// A column or a computed expression, as a formula would spell it.
fn spelt(table: &Table, name: &str) -> String {
    if table.is_computed(name) { name.to_owned() } else { quote_name(name) }
}

/// The option that keeps the rows in which a column is known.
fn known(table: &Table, name: &str) -> String {
    Mention::Subset(&format!("!is.na({})", spelt(table, name))).to_string()
}
