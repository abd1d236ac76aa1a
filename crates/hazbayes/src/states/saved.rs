//! The saved file: a preamble, and then parts that each follow their length. The first is a JSON
//! header and the second the subjects' criteria; a checksum of both follows, and then each
//! transition as an ordinary saved fit.

use std::io::{self, Write};

use hazbayes_models::Pointwise;

use super::{StateFit, StateRecord};
use crate::saved::{CUT_OFF, DAMAGED, too_new};
use crate::{Error, FORMAT_VERSION, Fit};

pub(crate) const MAGIC: &[u8; 8] = b"HAZSTATE";

impl StateFit {
    /// Writes the content of a saved fit to any stream. [`AnyFit`](crate::AnyFit) reads it back.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = serde_json::to_vec(&self.record)?;
        let subjects = self.criteria().map_or(&[][..], |criteria| &criteria.pointwise);
        let numbers = subjects.iter().flat_map(|p| [p.weight, p.log_cpo, p.elpd_loo, p.pareto_k]);
        let numbers: Vec<u8> = numbers.flat_map(f64::to_le_bytes).collect();
        out.write_all(MAGIC)?;
        out.write_all(&FORMAT_VERSION.to_le_bytes())?;
        let mut put = |part: &[u8]| {
            out.write_all(&(part.len() as u64).to_le_bytes())?;
            out.write_all(part)
        };
        put(&header)?;
        put(&numbers)?;
        put(&checksum(&header, &numbers))?;
        self.fits.iter().try_for_each(|fit| put(&fit.to_bytes()))
    }

    /// Reads what follows [`MAGIC`]. `source` names it in messages.
    pub(crate) fn decode(source: &str, bytes: &[u8]) -> Result<Self, Error> {
        let faulty = |fault: &str| Error::invalid(format!("{source} {fault}"));
        let (version, mut rest) = number(bytes).ok_or_else(|| faulty(CUT_OFF))?;
        Error::unless(version <= FORMAT_VERSION, faulty(&too_new(version)))?;
        let mut next = || {
            let split =
                number(rest).and_then(|(length, rest)| rest.split_at_checked(length as usize));
            let (part, after) = split.ok_or_else(|| faulty(CUT_OFF))?;
            rest = after;
            Ok::<_, Error>(part)
        };
        let (header, numbers) = (next()?, next()?);
        Error::unless(next()? == checksum(header, numbers), faulty(DAMAGED))?;
        let mut record: StateRecord =
            serde_json::from_slice(header).map_err(|_| faulty(DAMAGED))?;
        if let Some(criteria) = &mut record.criteria {
            let read = |parts: &[[u8; 8]; 4]| {
                let [weight, log_cpo, elpd_loo, pareto_k] = parts.map(f64::from_le_bytes);
                Pointwise { weight, log_cpo, elpd_loo, pareto_k }
            };
            criteria.pointwise = numbers.as_chunks().0.as_chunks().0.iter().map(read).collect();
        }
        let fits = record.transitions.iter().map(|_| Fit::from_reader(source, next()?));
        let fits: Vec<Fit> = fits.collect::<Result<_, _>>()?;
        let (states, chains) = (record.states.len(), |fit: &Fit| fit.posterior.draws().chains());
        let agree = rest.is_empty()
            && record.at_risk.len() == states
            && record.transitions.iter().all(|t| t.from != t.to && t.from.max(t.to) < states)
            && fits
                .first()
                .is_some_and(|first| fits.iter().all(|fit| chains(fit) == chains(first)));
        Error::unless(agree, faulty(DAMAGED))?;
        Ok(Self { record, fits })
    }
}

fn number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    bytes.split_first_chunk().map(|(word, rest)| (u64::from_le_bytes(*word), rest))
}

fn checksum(header: &[u8], numbers: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header);
    hasher.update(numbers);
    hasher.finalize().to_le_bytes()
}
