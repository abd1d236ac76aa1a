//! Reading Parquet files.

use std::sync::Arc;

use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::Request;
use crate::table::{Cells, Text, check_size};
use crate::{Column, InputError, Table};

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error: ParquetError| {
        request.error(format!("not a readable Parquet file ({error}). Save it again"))
    };
    let file =
        SerializedFileReader::new(bytes::Bytes::copy_from_slice(bytes)).map_err(unreadable)?;
    let metadata = file.metadata().file_metadata();
    check_size(request.source, usize::try_from(metadata.num_rows()).unwrap_or(0), 0)?;
    let fields = metadata.schema().get_fields();
    let names: Vec<&str> = fields.iter().map(|field| field.name()).collect();
    let wanted: Vec<Arc<Type>> =
        request.positions(&names)?.into_iter().map(|position| fields[position].clone()).collect();
    if let Some(nested) = wanted.iter().find(|field| field.is_group()) {
        let name = nested.name();
        return Err(request.error(format!("column `{name}` is nested. Flatten it")));
    }

    let projection = Type::group_type_builder(metadata.schema().name()).with_fields(wanted.clone());
    let rows = file.get_row_iter(Some(projection.build().map_err(unreadable)?));
    let mut columns: Vec<Builder> = wanted.iter().map(|field| Builder::new(field)).collect();
    let missing: Vec<f64> = request.options.missing.iter().flat_map(|word| word.parse()).collect();
    for row in rows.map_err(unreadable)? {
        for (column, (_, field)) in
            columns.iter_mut().zip(row.map_err(unreadable)?.get_column_iter())
        {
            column.push(field, &missing, request);
        }
    }
    let names = wanted.iter().map(|field| field.name());
    Table::new(request.source, names.zip(columns.into_iter().map(|column| Column(column.0))))
}

/// A column that takes its kind from the file's schema.
struct Builder(Cells);

impl Builder {
    fn new(field: &Type) -> Self {
        use parquet::basic::ConvertedType::{DATE, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
        use parquet::basic::Type::{DOUBLE, INT96};
        let info = field.get_basic_info();
        let dated = matches!(info.converted_type(), DATE | TIMESTAMP_MICROS | TIMESTAMP_MILLIS)
            || matches!(
                info.logical_type_ref(),
                Some(LogicalType::Timestamp { .. } | LogicalType::Time { .. })
            );
        Self(match field.get_physical_type() {
            physical if dated || physical == INT96 => Cells::Dates(Vec::new()),
            DOUBLE => Cells::Numeric(Vec::new()),
            // As text, a 64-bit id keeps every digit and a 32-bit 0.1 stays 0.1.
            _ => Cells::Text(Text::default()),
        })
    }

    fn push(&mut self, field: &Field, missing: &[f64], request: &Request) {
        match (&mut self.0, field) {
            (Cells::Numeric(numbers), Field::Double(x)) if !missing.contains(x) => numbers.push(*x),
            (Cells::Numeric(numbers), _) => numbers.push(f64::NAN),
            (Cells::Text(text), Field::Null) => text.push(""),
            (Cells::Text(text), Field::Str(cell)) => text.push(request.unless_missing(cell)),
            (Cells::Text(text), Field::Bool(value)) => text.push(&value.to_string().to_uppercase()),
            (Cells::Text(text), Field::Bytes(cell)) => {
                text.push(request.unless_missing(&String::from_utf8_lossy(cell.data())));
            }
            (Cells::Text(text), _) => text.push(request.unless_missing(&request.spell(field))),
            (Cells::Dates(days), _) => days.push(f64::NAN),
            (Cells::Factor { .. } | Cells::Durations(_), _) => {}
        }
    }
}
