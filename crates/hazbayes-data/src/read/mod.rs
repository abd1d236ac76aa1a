//! Reading tables from files. Each format is behind a feature.

#[cfg(feature = "csv")]
mod delimited;
#[cfg(feature = "csv")]
mod encoding;
mod format;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(any(feature = "csv", feature = "xlsx"))]
mod records;
#[cfg(feature = "sas-stata")]
mod sas;
#[cfg(feature = "sas-stata")]
mod stata;
#[cfg(feature = "xlsx")]
mod workbook;

use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use format::Format;

use crate::{DateOrder, DecimalMark, InputError, MAX_UNPACKED_BYTES, Table};

/// Options for reading a file. Messages call each by its name on the command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The delimiter of a text file, in place of the one detected (`--delimiter`).
    pub delimiter: Option<u8>,
    /// The name of the text's encoding, in place of the one detected (`--encoding`).
    pub encoding: Option<String>,
    /// The decimal mark, for numbers such as `1,234` that could be read two ways (`--decimal`).
    pub decimal_mark: Option<DecimalMark>,
    /// The order in dates such as `03/04/2020` that could be read two ways (`--dates`).
    pub date_order: Option<DateOrder>,
    /// The sheet of a workbook, when more than one has the columns (`--sheet`).
    pub sheet: Option<String>,
    /// Further cells that mean "missing", such as `unknown` or `-99` (`--missing`).
    pub missing: Vec<String>,
    /// Further columns to keep, if the file has them.
    pub optional: Vec<String>,
}

/// What a reader is asked for.
#[derive(Clone, Copy)]
struct Request<'a> {
    source: &'a str,
    columns: &'a [&'a str],
    options: &'a ReadOptions,
}

impl Request<'_> {
    fn error(&self, problem: impl std::fmt::Display) -> InputError {
        InputError::new(self.source, problem)
    }

    fn unreadable(&self, error: io::Error) -> InputError {
        self.error(format!("cannot be read: {error}"))
    }

    /// The positions among `names` of the columns to keep.
    fn positions(&self, names: &[&str]) -> Result<Vec<usize>, InputError> {
        crate::table::check_size(self.source, 0, names.len())?;
        if self.columns.is_empty() {
            return Ok((0..names.len()).collect());
        }
        let find = |column: &&str| crate::table::find_column(self.source, column, names);
        let mut positions = self.columns.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let is_optional = |&at: &usize| self.options.optional.iter().any(|name| name == names[at]);
        positions.extend((0..names.len()).filter(is_optional));
        positions.sort_unstable();
        positions.dedup();
        Ok(positions)
    }

    fn read(&self, bytes: &[u8]) -> Result<Table, InputError> {
        match Format::of(bytes) {
            Format::Gzip => self.read_unpacked(&self.unpack(bytes)?),
            _ => self.read_unpacked(bytes),
        }
    }

    /// The size is measured first, so that a file beyond the limit takes no memory.
    fn unpack(&self, bytes: &[u8]) -> Result<Vec<u8>, InputError> {
        let damaged =
            |error| self.error(format!("not a readable gzip file ({error}). Copy it again"));
        let mut measured = MultiGzDecoder::new(bytes).take(MAX_UNPACKED_BYTES + 1);
        let size = io::copy(&mut measured, &mut io::sink()).map_err(damaged)?;
        if size > MAX_UNPACKED_BYTES {
            return Err(self.error(format!(
                "it unpacks to more than the limit of {MAX_UNPACKED_BYTES} bytes. Unpack it first"
            )));
        }
        let mut unpacked = Vec::with_capacity(size as usize);
        MultiGzDecoder::new(bytes).read_to_end(&mut unpacked).map_err(damaged)?;
        Ok(unpacked)
    }

    fn read_unpacked(&self, bytes: &[u8]) -> Result<Table, InputError> {
        let read = || match Format::of(bytes) {
            #[cfg(feature = "csv")]
            Format::Text => delimited::read(bytes, self),
            #[cfg(feature = "xlsx")]
            Format::Workbook => workbook::read(bytes, self),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::read(bytes, self),
            #[cfg(feature = "sas-stata")]
            Format::Sas => sas::read_dataset(bytes, self),
            #[cfg(feature = "sas-stata")]
            Format::SasTransport => sas::read_transport(bytes, self),
            #[cfg(feature = "sas-stata")]
            Format::Stata => stata::read(bytes, self),
            other => Err(self.error(other.refusal())),
        };
        // A binary format's library may panic on a damaged file.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
        let mut table = outcome.map_err(|_| self.error("the file is damaged. Save it again"))??;
        table.types_text = !matches!(Format::of(bytes), Format::Text | Format::Workbook);
        Ok(table)
    }

    /// Applies the options that do not depend on the format.
    fn finish(&self, table: Table) -> Table {
        let table = self.options.decimal_mark.into_iter().fold(table, Table::with_decimal_mark);
        let table = self.options.date_order.into_iter().fold(table, Table::with_date_order);
        table.with_missing(&self.options.missing)
    }
}

impl Table {
    /// Reads delimited text, a workbook, or a Parquet, SAS or Stata file, told apart by their
    /// content and perhaps packed with gzip; or a folder of Parquet files.
    ///
    /// Only `columns` are kept, and the header is the line that names them. With no `columns`,
    /// all are kept and the header is the first line that is not blank.
    pub fn read(
        path: impl AsRef<Path>,
        columns: &[&str],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let (path, source) = (path.as_ref(), &path.as_ref().display().to_string());
        let request = Request { source, columns, options };
        #[cfg(feature = "parquet")]
        if path.is_dir() {
            return parquet::read_folder(path, &request).map(|table| request.finish(table));
        }
        let bytes = std::fs::read(path).map_err(|error| request.unreadable(error))?;
        Self::from_bytes(source, &bytes, columns, options)
    }

    /// As [`Table::read`], from standard input or any other stream. `source` names it in messages.
    pub fn from_reader(
        source: &str,
        mut reader: impl Read,
        columns: &[&str],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let (mut bytes, request) = (Vec::new(), Request { source, columns, options });
        reader.read_to_end(&mut bytes).map_err(|error| request.unreadable(error))?;
        Self::from_bytes(source, &bytes, columns, options)
    }

    /// As [`Table::read`], from the content of a file. `source` names it in messages.
    pub fn from_bytes(
        source: &str,
        bytes: &[u8],
        columns: &[&str],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let request = Request { source, columns, options };
        request.read(bytes).map(|table| request.finish(table))
    }
}
