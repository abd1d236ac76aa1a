//! Reading Parquet files.

mod cells;
mod folder;
mod hints;

pub(super) use folder::read_folder;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::Request;
use crate::table::check_size;
use crate::{InputError, Table};

type File = SerializedFileReader<bytes::Bytes>;

/// Why a column was not read.
enum Fault {
    Damaged(ParquetError),
    /// What is wrong with the column, and the remedy.
    Unusable(&'static str),
}

impl From<ParquetError> for Fault {
    fn from(error: ParquetError) -> Self {
        Self::Damaged(error)
    }
}

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error: ParquetError| {
        request.error(format!("not a readable Parquet file ({error}). Save it again"))
    };
    let file = File::new(bytes::Bytes::copy_from_slice(bytes)).map_err(unreadable)?;
    let metadata = file.metadata().file_metadata();
    check_size(request.source, usize::try_from(metadata.num_rows()).unwrap_or(0), 0)?;
    let names: Vec<&str> =
        metadata.schema().get_fields().iter().map(|field| field.name()).collect();
    let hints = hints::read(metadata);

    let (mut columns, mut readings) = (Vec::new(), Vec::new());
    for name in request.positions(&names)?.into_iter().map(|position| names[position]) {
        let column = cells::read(&file, name, hints.get(name).copied(), &mut readings);
        let column = column.map_err(|fault| match fault {
            Fault::Damaged(error) => unreadable(error),
            Fault::Unusable(problem) => request.error(format!("column `{name}` {problem}")),
        })?;
        columns.push((name, column));
    }
    let mut table = Table::new(request.source, columns)?;
    table.readings = readings;
    Ok(table)
}
