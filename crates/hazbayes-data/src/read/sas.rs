//! Reading SAS data sets and transport files.

use std::io::BufRead;
use std::ops::ControlFlow;

use encoding_rs::{UTF_8, WINDOWS_1252};
use sas_xport::sas::SasVariableType;
use sas_xport::sas::xport::{XportDataset, XportError, XportReader, XportValue, XportVariable};
use sas7bdat::{CellValue, Dataset, LogicalType};

use super::Request;
use crate::error::{listed, quoted};
use crate::table::{Cells, SECONDS_PER_DAY, Text, check_size};
use crate::{Column, InputError, Table};

const DAYS_FROM_1960_TO_1970: f64 = 3653.0;

/// Dates as SAS and Stata count them.
pub(super) fn dates_from_1960(counts: Vec<f64>, per_day: f64) -> Column {
    Column::dates(
        counts.into_iter().map(|count| count / per_day - DAYS_FROM_1960_TO_1970).collect(),
    )
}

/// A column's cells, which are all numbers or all text.
#[derive(Clone, Default)]
struct Collected {
    numbers: Vec<f64>,
    text: Text,
}

impl Collected {
    fn into_column(self, kind: LogicalType) -> Column {
        match kind {
            LogicalType::String | LogicalType::Bytes => Column(Cells::Text(self.text)),
            LogicalType::Date => dates_from_1960(self.numbers, 1.0),
            LogicalType::DateTime => dates_from_1960(self.numbers, SECONDS_PER_DAY),
            LogicalType::Time => {
                Column::durations(self.numbers.iter().map(|s| s / SECONDS_PER_DAY).collect())
            }
            LogicalType::Integer | LogicalType::Float => Column::numeric(self.numbers),
        }
    }
}

pub(super) fn read_dataset(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable =
        |error| request.error(format!("not a readable SAS file ({error}). Save it again"));
    let dataset = Dataset::from_bytes(bytes.to_vec()).map_err(unreadable)?;
    check_size(request.source, dataset.metadata().row_count as usize, 0)?;
    let names: Vec<&str> = dataset.columns().iter().map(|column| column.name.as_str()).collect();
    let positions = request.positions(&names)?;
    let kinds: Vec<_> = positions.iter().map(|&p| dataset.columns()[p].logical_type).collect();
    let wanted: Vec<&str> = positions.iter().map(|&position| names[position]).collect();
    let mut columns = vec![Collected::default(); wanted.len()];
    let visited = dataset.rows_with_projection(&wanted, |row| {
        for (cell, Collected { numbers, text }) in row.iter().zip(&mut columns) {
            match *cell {
                CellValue::Null => {
                    numbers.push(f64::NAN);
                    text.push("");
                }
                CellValue::Str(cell) => text.push(cell),
                CellValue::Bytes(cell) => text.push(&cell.escape_ascii().to_string()),
                CellValue::Int32(x) => numbers.push(x.into()),
                CellValue::Int64(x) => numbers.push(x as f64),
                CellValue::Float64(x) => numbers.push(x),
                CellValue::Date(x) => numbers.push(x.days_since_sas_epoch.into()),
                CellValue::DateTime(x) => numbers.push(x.seconds_since_sas_epoch as f64),
                CellValue::Time(x) => numbers.push(x.seconds_since_midnight.into()),
            }
        }
        Ok(ControlFlow::Continue(()))
    });
    visited.map_err(unreadable)?;
    let columns = columns.into_iter().zip(kinds).map(|(cells, kind)| cells.into_column(kind));
    Table::new(request.source, wanted.into_iter().zip(columns))
}

/// A transport file may hold several data sets, which are chosen among as a workbook's sheets are.
pub(super) fn read_transport(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error| not_transport(request, error);
    let mut options = XportReader::options();
    match request.named_encoding()? {
        Some(encoding) => options.encoding(encoding),
        None => options.encoding(UTF_8).add_fallback_encoding(WINDOWS_1252),
    };
    let mut next =
        options.from_reader(bytes).and_then(XportReader::next_dataset).map_err(unreadable)?;
    let (mut tables, mut refusal) = (Vec::new(), request.error("it holds no such data set"));
    while let Some(mut dataset) = next {
        let name = dataset.schema().dataset_name().to_owned();
        if request.options.sheet.as_ref().is_none_or(|sheet| sheet.eq_ignore_ascii_case(&name)) {
            match read_member(&mut dataset, request) {
                Ok(table) => tables.push((name, table)),
                Err(error) => refusal = error,
            }
        }
        next = dataset.skip_to_end().and_then(|()| dataset.next_dataset()).map_err(unreadable)?;
    }
    if tables.len() > 1 {
        let names = listed(tables.iter().map(|(name, _)| quoted(name)));
        return Err(request.error(format!("data sets {names} all fit. Choose one with --sheet")));
    }
    tables.pop().map(|(_, table)| table).ok_or(refusal)
}

fn not_transport(request: &Request, error: XportError) -> InputError {
    request.error(format!("not a readable SAS transport file ({error}). Save it again"))
}

fn read_member(
    dataset: &mut XportDataset<impl BufRead>,
    request: &Request,
) -> Result<Table, InputError> {
    let unreadable = |error| not_transport(request, error);
    let variables = dataset.schema().variables().to_vec();
    let names: Vec<&str> = variables.iter().map(XportVariable::full_name).collect();
    let positions = request.positions(&names)?;
    let mut columns = vec![Collected::default(); positions.len()];
    while let Some(row) = dataset.next_lazy_record().map_err(unreadable)? {
        for (&position, Collected { numbers, text }) in positions.iter().zip(&mut columns) {
            match row.get(position).transpose().map_err(unreadable)? {
                Some(XportValue::Character(cell)) => text.push(&cell),
                Some(XportValue::Number(number)) => numbers.push(number),
                None => {}
            }
        }
    }
    let named =
        |(&p, cells): (&usize, Collected)| (names[p], cells.into_column(kind_of(&variables[p])));
    Table::new(request.source, positions.iter().zip(columns).map(named))
}

/// SAS marks a date only by the format that prints it.
fn kind_of(variable: &XportVariable) -> LogicalType {
    const MOMENTS: [&str; 7] =
        ["DATETIME", "DATEAMPM", "DTDATE", "NLDATM", "8601DT", "8601DZ", "8601DN"];
    const DATES: [&str; 8] =
        ["DATE", "YYMM", "MMDD", "MMYY", "MONYY", "8601DA", "JULIAN", "WORDDATX"];
    const TIMES: [&str; 4] = ["TIME", "HHMM", "TOD", "8601TM"];
    let format = variable.full_format().to_uppercase();
    let name = format.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if variable.value_type() == SasVariableType::Character {
        LogicalType::String
    } else if is_any(&MOMENTS) {
        LogicalType::DateTime
    } else if is_any(&DATES) {
        LogicalType::Date
    } else if TIMES.iter().any(|time| name.trim_start_matches(['E', 'B', 'I', 'S']) == *time) {
        LogicalType::Time
    } else {
        LogicalType::Float
    }
}
