//! Reading Excel and OpenDocument workbooks.

use std::io::Cursor;

use calamine::{Data, Reader, open_workbook_auto_from_rs};

use super::Request;
use super::records::{Collector, HEADER_SEARCH_ROWS, is_blank};
use crate::error::{listed, quoted};
use crate::{InputError, Table};

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let unreadable = |error| {
        request.error(format!("not a readable workbook ({error}). Save it again as xlsx or CSV"))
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
    let ((_, cells, header_row), header) =
        request.best_header(sheets.into_iter()).ok_or_else(|| request.error("it is empty"))?;

    let mut collector = Collector::new(request, &header)?;
    let first_row = cells.start().map_or(0, |(row, _)| row as usize) + 1;
    for (index, row) in cells.rows().enumerate().skip(header_row + 1) {
        let row = texts(row, request);
        if !is_blank(&row) {
            collector.push(first_row + index, &row)?;
        }
    }
    collector.finish()
}

/// A row as text. Numbers keep every digit, and dates stay recognisable as dates.
fn texts(row: &[Data], request: &Request) -> Vec<String> {
    let text = |cell: &Data| match cell {
        Data::Float(number) => request.spell(number),
        Data::Bool(value) => value.to_string().to_uppercase(),
        Data::DateTime(date) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        _ => cell.to_string(),
    };
    row.iter().map(text).collect()
}
