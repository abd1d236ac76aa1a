//! Reading Stata files.

use std::io::Cursor;

use dta::stata::dta::dta_error::DtaError;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable;
use dta::stata::dta::variable_type::VariableType;
use dta::stata::temporal::TemporalKind;

use super::Request;
use super::sas::dates_from_1960;
use crate::table::{Cells, SECONDS_PER_DAY, Text, check_size, widen};
use crate::{Column, InputError, Table};

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error: DtaError| {
        request.error(format!("not a readable Stata file ({error}). Save it again"))
    };
    let open = || {
        let reader =
            request.named_encoding()?.into_iter().fold(DtaReader::new(), DtaReader::encoding);
        let header = reader.from_reader(Cursor::new(bytes)).read_header().map_err(unreadable)?;
        let mut notes = header.read_schema().map_err(unreadable)?;
        notes.skip_to_end().and_then(|()| notes.into_record_reader()).map_err(unreadable)
    };
    // Long strings and value labels come after the rows that refer to them.
    let (mut strings, mut labels) = (LongStringTable::for_reading(), ValueLabelTable::new());
    let mut rows = open()?;
    let after_rows = rows.skip_to_end().and_then(|()| rows.into_long_string_reader());
    let mut after_rows = after_rows.map_err(unreadable)?;
    after_rows.read_remaining_into(&mut strings).map_err(unreadable)?;
    let last = after_rows.into_value_label_reader();
    last.and_then(|mut last| last.read_remaining_into(&mut labels)).map_err(unreadable)?;

    let mut rows = open()?;
    check_size(request.source, rows.header().observation_count() as usize, 0)?;
    let (variables, encoding) = (rows.schema().variables().to_vec(), rows.encoding());
    let positions = request.positions(&variables.iter().map(Variable::name).collect::<Vec<_>>())?;
    let mut columns = vec![(Vec::new(), Text::default()); positions.len()];
    while let Some(row) = rows.read_lazy_record().map_err(unreadable)? {
        for (&position, (numbers, text)) in positions.iter().zip(&mut columns) {
            let mut push = |number: Option<f64>| numbers.push(number.unwrap_or(f64::NAN));
            match row.value(position).map_err(unreadable)? {
                Value::Byte(x) => push(x.present().map(f64::from)),
                Value::Int(x) => push(x.present().map(f64::from)),
                Value::Long(x) => push(x.present().map(f64::from)),
                Value::Float(x) => push(x.present().map(widen)),
                Value::Double(x) => push(x.present()),
                Value::String(cell) => text.push(&cell),
                Value::LongStringRef(key) => {
                    let long = strings.get(&key);
                    text.push(
                        &long.as_ref().and_then(|s| s.data_str(encoding)).unwrap_or_default(),
                    );
                }
            }
        }
    }
    let named = positions.iter().zip(columns).map(|(&position, (numbers, text))| {
        let variable = &variables[position];
        (variable.name(), column(variable, numbers, text, &labels))
    });
    Table::new(request.source, named)
}

fn column(variable: &Variable, numbers: Vec<f64>, text: Text, labels: &ValueLabelTable) -> Column {
    if matches!(variable.variable_type(), VariableType::FixedString(_) | VariableType::LongString) {
        return Column(Cells::Text(text));
    }
    match (TemporalKind::from_format(variable.format()), labels.get(variable.value_label_name())) {
        (Some(TemporalKind::Date), _) => dates_from_1960(numbers, 1.0),
        (Some(TemporalKind::DateTime | TemporalKind::DateTimeLeap), _) => {
            dates_from_1960(numbers, 1e3 * SECONDS_PER_DAY)
        }
        (_, Some(set)) => {
            let labels = set.entries().iter().map(|e| (f64::from(e.value()), e.label().to_owned()));
            Column::labelled(numbers, labels.collect())
        }
        _ => Column::numeric(numbers),
    }
}
