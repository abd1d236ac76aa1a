//! Reading tables from files. Each format is behind its own feature.

#[cfg(feature = "csv")]
mod delimited;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(any(feature = "csv", feature = "xlsx"))]
mod records;
#[cfg(feature = "xlsx")]
mod workbook;

use std::io::Read;
use std::path::Path;

use crate::{DecimalMark, InputError, Table};

/// Options for reading a file. Messages call each by its name on the command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The delimiter of a text file, in place of the one detected (`--delimiter`).
    pub delimiter: Option<u8>,
    /// The decimal mark, for numbers such as `1,234` that could be read two ways (`--decimal`).
    pub decimal_mark: Option<DecimalMark>,
    /// The sheet of a workbook, when more than one has the columns (`--sheet`).
    pub sheet: Option<String>,
    /// Further cells that mean "missing", such as `unknown` or `-99` (`--missing`).
    pub missing: Vec<String>,
    /// Further columns to keep, if the file has them.
    pub optional: Vec<String>,
}

/// What a reader is asked for.
struct Request<'a> {
    source: &'a str,
    columns: &'a [&'a str],
    options: &'a ReadOptions,
}

impl Request<'_> {
    fn error(&self, problem: impl std::fmt::Display) -> InputError {
        InputError::new(self.source, problem)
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

    /// `cell`, or nothing if the user has said that it means "missing".
    fn unless_missing<'c>(&self, cell: &'c str) -> &'c str {
        if self.options.missing.iter().any(|word| word == cell.trim()) { "" } else { cell }
    }

    /// A typed number as text that reads back unchanged under the decimal mark the user chose.
    #[cfg(any(feature = "xlsx", feature = "parquet"))]
    fn spell(&self, number: impl ToString) -> String {
        match self.options.decimal_mark {
            Some(DecimalMark::Comma) => number.to_string().replace('.', ","),
            _ => number.to_string(),
        }
    }

    /// Runs a binary format's reader, whose library may panic on a damaged file.
    #[cfg(any(feature = "xlsx", feature = "parquet"))]
    fn guard(&self, read: impl FnOnce() -> Result<Table, InputError>) -> Result<Table, InputError> {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
        outcome.unwrap_or_else(|_| Err(self.error("the file is damaged. Save it again")))
    }
}

impl Table {
    /// Reads delimited text, a workbook or a Parquet file, told apart by their content.
    ///
    /// Only `columns` are kept, and the header is the line that names them. With no `columns`,
    /// all are kept and the header is the first line that is not blank.
    pub fn read(
        path: impl AsRef<Path>,
        columns: &[&str],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let source = path.as_ref().display().to_string();
        let file = std::fs::File::open(path).map_err(|error| unreadable(&source, error))?;
        Self::from_reader(&source, file, columns, options)
    }

    /// As [`Table::read`], from standard input or any other stream. `source` names it in messages.
    pub fn from_reader(
        source: &str,
        mut reader: impl Read,
        columns: &[&str],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(|error| unreadable(source, error))?;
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
        let feature = match bytes {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => "xlsx",
            [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => "parquet",
            _ => "csv",
        };
        let table = match feature {
            #[cfg(feature = "csv")]
            "csv" => delimited::read(bytes, &request),
            #[cfg(feature = "xlsx")]
            "xlsx" => request.guard(|| workbook::read(bytes, &request)),
            #[cfg(feature = "parquet")]
            "parquet" => request.guard(|| parquet::read(bytes, &request)),
            _ => Err(request.error(format!("reading this file needs the `{feature}` feature"))),
        }?;
        Ok(options.decimal_mark.into_iter().fold(table, Self::with_decimal_mark))
    }
}

fn unreadable(source: &str, error: std::io::Error) -> InputError {
    InputError::new(source, format!("cannot be read: {error}"))
}
