//! Reading CSV, TSV and the like.

use std::io::Cursor;

use csv::{Reader, ReaderBuilder, StringRecord};
use csv_scout::Sniffer;
use csv_scout::metadata::Quote;

use super::Request;
use super::records::{Collector, HEADER_SEARCH_ROWS, is_blank, is_remark};
use crate::{InputError, Table};

/// The sniffer sees a candidate header and the lines after it, this many in all.
const SNIFFED_LINES: usize = 6;

pub(super) fn read(bytes: &[u8], request: &Request) -> Result<Table, InputError> {
    let (text, encoding) = request.decode(bytes)?;
    let newline = if text.contains('\n') { '\n' } else { '\r' };
    let starts = std::iter::once(0).chain(text.match_indices(newline).map(|(end, _)| end + 1));
    let starts =
        starts.take(HEADER_SEARCH_ROWS).filter(|&start| !text[start..].starts_with(['\r', '\n']));
    let candidate = |start: usize, delimiter: u8| {
        let names = reader(&text[start..], delimiter).records().next()?.ok()?;
        let names: Vec<String> = names.iter().map(|name| unquote(name).to_owned()).collect();
        Some(((start, delimiter), names))
    };
    let chosen = request.options.delimiter;
    let usual = starts.clone().filter_map(|start| {
        candidate(start, chosen.unwrap_or_else(|| sniff(&text[start..], newline)))
    });
    // Single spaces, as R's `write.table` writes, come last because a title has them too.
    let spaced = starts.filter_map(|start| candidate(start, b' ').filter(|_| chosen.is_none()));
    let candidates = usual.chain(spaced.filter(|(_, names)| {
        request.columns.iter().all(|column| names.iter().any(|name| name == column))
            && !names.iter().any(String::is_empty)
    }));
    let ((start, delimiter), header) =
        request.best_header(candidates).ok_or_else(|| request.error("the file is empty"))?;

    let count_lines = |text: &str| text.bytes().filter(|&byte| byte == newline as u8).count();
    let mut collector = Collector::new(request, &header)?;
    let mut layout = Layout::new(&header, delimiter);
    let (mut next_line, body) = (1 + count_lines(&text[..start]), &text[start..]);
    let (mut reader, mut record) = (reader(body, delimiter), StringRecord::new());
    let mut consumed = 0;
    while reader.read_record(&mut record).map_err(|error| request.error(error))? {
        // The reader's own line count is off after blank lines and CRLF.
        let end = reader.position().byte() as usize;
        let (is_header, span) = (consumed == 0, &body[consumed..end]);
        let raw = span.trim_start_matches(['\r', '\n']);
        let line = next_line + count_lines(&span[..span.len() - raw.len()]);
        let lines_within = count_lines(raw);
        (consumed, next_line) = (end, line + lines_within);
        if lines_within > usize::from(raw.ends_with(newline)) && raw.matches('"').count() % 2 == 1 {
            let problem = format!("line {line} opens a quote that it never closes. Remove it");
            return Err(request.error(problem));
        }
        let cells: Vec<&str> = record.iter().map(unquote).collect();
        if !is_header && !is_blank(&cells) {
            let cells = layout.align(&cells, raw);
            collector
                .push(line, cells.map_err(|why| request.error(format!("line {line} {why}")))?)?;
        }
    }
    let mut table = collector.finish()?.delimited_by(delimiter);
    table.readings.extend(encoding);
    Ok(table)
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn sniff(text: &str, newline: char) -> u8 {
    let lines: Vec<&str> = text.split(newline).take(SNIFFED_LINES).collect();
    // With quoted text left out the sniffer need not look for quotes, which takes milliseconds.
    let sample: String = lines.join("\n").split('"').step_by(2).collect();
    let mut sniffer = Sniffer::new();
    sniffer.quote(Quote::None).candidates(b",;\t|").sample_size(csv_scout::SampleSize::All);
    sniffer.sniff_reader(Cursor::new(sample)).map_or(b',', |found| found.dialect.delimiter)
}

/// The CSV reader leaves the quotes on a cell that has padding before them.
fn unquote(cell: &str) -> &str {
    let [b' ' | b'\t', ..] = cell.as_bytes() else { return cell };
    cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// How a row's cells line up with the header.
struct Layout {
    /// The header's width, without unnamed columns at its end.
    named: usize,
    width: usize,
    delimiter: u8,
    /// Whether rows start with a name that has no header, as R's `write.table` writes them.
    row_names: Option<bool>,
}

impl Layout {
    fn new(header: &[String], delimiter: u8) -> Self {
        let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Self { named, width: header.len(), delimiter, row_names: None }
    }

    /// The cells that go under the header. A row of another width is refused, since its values
    /// may have slipped into the wrong columns.
    fn align<'c>(&mut self, cells: &'c [&'c str], raw: &str) -> Result<&'c [&'c str], String> {
        if self.width > 1 && is_remark(cells) {
            return Ok(cells);
        }
        let row_names = *self.row_names.get_or_insert_with(|| {
            let named_by_r = raw.starts_with('"') || (cells[0] == "1" && self.delimiter != b',');
            named_by_r && cells.len() == self.width + 1 && !is_blank(&cells[self.width..])
        });
        let cells = &cells[usize::from(row_names)..];
        let advice = if cells.len() < self.named {
            "Give every column a cell, even an empty one"
        } else if !is_blank(cells.get(self.width..).unwrap_or_default()) {
            "Put quotes around any cell that holds the delimiter"
        } else {
            return Ok(cells);
        };
        let (found, delimiter) = (cells.len(), char::from(self.delimiter));
        Err(format!(
            "has {found} cells where the header has {}, with {delimiter:?} as delimiter. {advice}",
            self.named
        ))
    }
}
