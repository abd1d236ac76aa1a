//! Reading Excel and OpenDocument workbooks.

use std::io::Cursor;

use calamine::{Data, Range, Reader, Sheets, open_workbook_auto_from_rs};

use super::Request;
use super::records::{Collector, HEADER_SEARCH_ROWS, is_blank};
use crate::error::{listed, quoted};
use crate::{DecimalMark, InputError, Reading, Table};

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error| {
        request.error(format!("not a readable workbook ({error}). Save it again as xlsx or CSV, or unpack it if it is a zip archive"))
    };
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = &request.options.sheet {
        if !names.contains(wanted) {
            let (wanted, names) = (quoted(wanted), listed(names.iter().map(|name| quoted(name))));
            return Err(request.error(format!("there is no sheet {wanted}; there are {names}")));
        }
        names = vec![wanted.clone()];
    }

    let mut sheets = Vec::new();
    for name in names {
        let cells = workbook.worksheet_range(&name).map_err(unreadable)?;
        let candidates = cells.rows().take(HEADER_SEARCH_ROWS).map(|row| texts(row, request));
        if let Some((row, header)) = request.best_header(candidates.enumerate()) {
            sheets.push(((name, cells, row), header));
        }
    }
    let complete = sheets.iter().filter(|(_, header)| {
        request.columns.iter().all(|column| header.iter().any(|name| name == column))
    });
    let complete: Vec<String> = complete.map(|((name, ..), _)| quoted(name)).collect();
    if complete.len() > 1 {
        let names = listed(complete);
        return Err(request.error(format!("sheets {names} all fit. Choose one with --sheet")));
    }
    let ((sheet, cells, header_row), header) =
        request.best_header(sheets.into_iter()).ok_or_else(|| request.error("it is empty"))?;

    let mut collector = Collector::new(request, &header)?;
    let first_row = cells.start().map_or(0, |(row, _)| row as usize) + 1;
    for (index, row) in cells.rows().enumerate().skip(header_row + 1) {
        let row = texts(row, request);
        if !is_blank(&row) {
            collector.push(first_row + index, &row)?;
        }
    }
    let wanted = collector.wanted();
    let holds = |position: usize, test: fn(&Data) -> bool| {
        cells.rows().skip(header_row + 1).any(|row| test(&row[position]))
    };
    if matches!(workbook, Sheets::Xlsx(_))
        && wanted.iter().any(|(position, _)| holds(*position, |cell| *cell == Data::Empty))
    {
        let formulas = workbook.worksheet_formula(&sheet).map_err(unreadable)?;
        refuse_uncomputed(&cells, &formulas, header_row, &wanted, request)?;
    }
    let mut table = collector.finish()?;
    for (position, name) in wanted {
        if holds(position, |cell| matches!(cell, Data::DateTime(time) if time.is_duration())) {
            table.readings.push(Reading::Days { name });
        }
    }
    Ok(table)
}

/// Refuses a formula whose value was never stored, as when a program wrote the workbook.
fn refuse_uncomputed(
    cells: &Range<Data>,
    formulas: &Range<String>,
    header_row: usize,
    wanted: &[(usize, String)],
    request: &Request,
) -> Result<(), InputError> {
    let (top, left) = cells.start().unwrap_or_default();
    for row in top + header_row as u32 + 1..=formulas.end().unwrap_or_default().0 {
        for (position, name) in wanted {
            let place = (row, left + *position as u32);
            if let Some(formula) = formulas.get_value(place).filter(|formula| !formula.is_empty())
                && cells.get_value(place).is_none_or(|cell| *cell == Data::Empty)
            {
                return Err(InputError::Cell {
                    place: format!(
                        "{0}, row {1}, cell {2}{1}",
                        request.source,
                        row + 1,
                        letters(place.1)
                    ),
                    column: name.clone(),
                    value: format!("={formula}"),
                    problem:
                        "is a formula with no stored value. Open the workbook in a spreadsheet \
                              program and save it again"
                            .to_owned(),
                });
            }
        }
    }
    Ok(())
}

/// A column's letters, from its position from 0.
fn letters(column: u32) -> String {
    let before = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// A row as text. Numbers keep every digit, and dates are in ISO form.
fn texts(row: &[Data], request: &Request) -> Vec<String> {
    let number = |number: f64| match request.options.decimal_mark {
        Some(DecimalMark::Comma) => number.to_string().replace('.', ","),
        _ => number.to_string(),
    };
    let text = |cell: &Data| match cell {
        Data::Float(value) => number(*value),
        Data::Bool(value) => value.to_string().to_uppercase(),
        Data::DateTime(time) if time.is_duration() => number(time.as_f64()),
        Data::DateTime(date) => match date.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        Data::Error(_) => "#N/A".to_owned(),
        _ => cell.to_string(),
    };
    row.iter().map(text).collect()
}
