//! The saved fit: a preamble, a JSON header, the numbers in binary, and a checksum.

use std::io::{self, Read, Write};
use std::path::Path;

use hazbayes_mcmc::Draws;
use hazbayes_models::{Pointwise, Posterior, Power, Structure};
use serde::{Deserialize, Serialize};

use crate::fit::Record;
use crate::{Error, Fit, Output, with_threads};

/// The version of the saved format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 2;

const MAGIC: &[u8; 8] = b"HAZBAYES";
const NOT_A_FIT: &str = "is not a saved fit; make one with `hazbayes fit ... --out FILE`";
pub(crate) const CUT_OFF: &str = "is cut off; copy or save it again";
pub(crate) const DAMAGED: &str = "is damaged; copy or save it again";

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    record: Record,
    model: Structure,
    chains: usize,
    draws_per_chain: usize,
    #[serde(default)]
    divergent_share: f64,
    /// The chains' diagnostics, which are slow to work out and cannot be once draws are rescaled.
    #[serde(default)]
    diagnostics: Option<Vec<[Option<f64>; 3]>>,
    /// The number of subjects with pointwise criteria.
    pointwise: usize,
}

impl Fit {
    /// Saves the fit. The file is either whole or as it was before.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Output::new(path)?.write(|out| self.write_to(out))
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = path.as_ref().display().to_string();
        let file = std::fs::File::open(path).map_err(|error| unreadable(&source, &error))?;
        Self::from_reader(&source, file)
    }

    /// Reads a saved fit from any stream. `source` names it in messages.
    pub fn from_reader(source: &str, mut reader: impl Read) -> Result<Self, Error> {
        // Looking at the start first spares reading all of a large file of some other kind.
        let mut bytes = Vec::new();
        let start = reader.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes);
        let all =
            start.and_then(|_| if bytes == MAGIC { reader.read_to_end(&mut bytes) } else { Ok(0) });
        all.map_err(|error| unreadable(source, &error))?;
        decode_from(source, &bytes)
    }

    /// The content of a saved fit.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Reads what [`Fit::to_bytes`] or [`Fit::save`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        decode_from("this", bytes)
    }

    /// Writes the content of a saved fit to any stream.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let draws = self.posterior.draws();
        let pointwise = self.criteria().map_or(&[][..], |criteria| &criteria.pointwise);
        let header = serde_json::to_vec(&Header {
            record: self.record.clone(),
            model: self.posterior.structure().clone(),
            chains: draws.chains(),
            draws_per_chain: draws.per_chain(),
            divergent_share: self.posterior.divergent_share(),
            diagnostics: Some(self.posterior.diagnostics()),
            pointwise: pointwise.len(),
        })?;
        let numbers = draws.values().len() + 4 * pointwise.len();
        let mut checksum = crc32fast::Hasher::new();
        let mut put = |bytes: &[u8]| {
            checksum.update(bytes);
            out.write_all(bytes)
        };
        put(MAGIC)?;
        put([FORMAT_VERSION, header.len() as u64, numbers as u64]
            .map(u64::to_le_bytes)
            .as_flattened())?;
        put(&header)?;
        for values in draws.values().chunks(1 << 13) {
            put(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened())?;
        }
        for &Pointwise { weight, log_cpo, elpd_loo, pareto_k } in pointwise {
            put([weight, log_cpo, elpd_loo, pareto_k].map(f64::to_le_bytes).as_flattened())?;
        }
        out.write_all(&checksum.finalize().to_le_bytes())
    }
}

pub(crate) fn unreadable(source: &str, error: &io::Error) -> Error {
    Error::invalid(format!("{source} cannot be read: {error}"))
}

fn decode_from(source: &str, bytes: &[u8]) -> Result<Fit, Error> {
    let faulty = |fault: String| Error::invalid(format!("{source} {fault}"));
    let (header, numbers) = unwrap(bytes).map_err(faulty)?;
    let inconsistent = |reason| faulty(format!("is damaged: {reason}"));
    with_threads(None, || assemble(header, numbers).map_err(inconsistent))
}

pub(crate) fn too_new(version: u64) -> String {
    format!(
        "was saved by a newer hazbayes, in format {version}; this one reads up to format \
         {FORMAT_VERSION}, so update it"
    )
}

/// The header and the numbers, once the version, the length and the checksum are found right.
fn unwrap(bytes: &[u8]) -> Result<(&[u8], &[u8]), String> {
    if bytes.starts_with(crate::states::MAGIC) {
        return Err("has several kinds of event; open it as an `AnyFit`".into());
    }
    let fault = if !bytes.is_empty() && MAGIC.starts_with(bytes) { CUT_OFF } else { NOT_A_FIT };
    let mut rest = bytes.strip_prefix(MAGIC).ok_or(fault)?;
    let mut next = || {
        let (word, after) = rest.split_first_chunk().ok_or(CUT_OFF)?;
        rest = after;
        Ok::<u64, &str>(u64::from_le_bytes(*word))
    };
    let version = next()?;
    if version > FORMAT_VERSION {
        return Err(too_new(version));
    }
    let (header_length, numbers) = (next()?, next()?);
    let (body, checksum) = rest.split_last_chunk().ok_or(CUT_OFF)?;
    let length = header_length.saturating_add(numbers.saturating_mul(8));
    if (body.len() as u64) < length {
        return Err(CUT_OFF.into());
    }
    let sound = crc32fast::hash(&bytes[..bytes.len() - checksum.len()]).to_le_bytes() == *checksum;
    if sound && body.len() as u64 == length {
        Ok(body.split_at(header_length as usize))
    } else {
        Err(DAMAGED.into())
    }
}

fn assemble(header: &[u8], numbers: &[u8]) -> Result<Fit, String> {
    const DISAGREE: &str = "its parts do not agree";
    let Header {
        mut record,
        model,
        chains,
        draws_per_chain,
        divergent_share,
        diagnostics,
        pointwise,
    } = serde_json::from_slice(header).map_err(|error| error.to_string())?;
    let mut values: Vec<f64> =
        numbers.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    let split = values.len().checked_sub(pointwise.saturating_mul(4)).ok_or(DISAGREE)?;
    if let Some(criteria) = &mut record.criteria {
        let read = |&[weight, log_cpo, elpd_loo, pareto_k]: &[f64; 4]| Pointwise {
            weight,
            log_cpo,
            elpd_loo,
            pareto_k,
        };
        criteria.pointwise = values[split..].as_chunks().0.iter().map(read).collect();
    }
    values.truncate(split);
    let covariates = model.scales.covariates();
    let agree = record.coding.names().len() == covariates
        && record.two_values.len() == covariates
        && (model.conditional
            || record.coding.stratum_names().len().max(1) == model.scales.strata())
        && record.coding.smooths().into_iter().map(|s| s.penalised).eq(model.spec.smooths.clone())
        && (record.coding.groups().iter().map(|group| (group.levels.len(), group.effects.len())))
            .eq(model.scales.groups.iter().map(|group| (group.levels, group.effects())))
        && record
            .gamma_prior
            .as_ref()
            .is_none_or(|bins| !bins.is_empty() && model.spec.gamma == Power::Estimate)
        && (0.0..=model.scales.last_time).contains(&model.scales.first_entry);
    let draws = Draws::new(chains, draws_per_chain, values).filter(|_| agree).ok_or(DISAGREE)?;
    let posterior = Posterior::from_diagnosed_parts(model, draws, &diagnostics.unwrap_or_default())
        .map_err(|error| error.to_string())?
        .with_divergent_share(divergent_share);
    Fit { record, posterior }.summarised(&Default::default()).map_err(|error| error.to_string())
}
