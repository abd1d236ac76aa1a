//! Every way of saving four kinds of data gives the data of the clean file.

use chrono::{Days, NaiveDate};
use hazbayes_data::{Dataset, Formula, InputError, ReadOptions, Table};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{read, refused, seeded};

const FORMULAS: [&str; 4] = [
    "Surv(stop, status == 'décès') ~ région + dose",
    "Surv(start, stop, status == 'décès') ~ région + dose",
    "Surv(stop, right, type='interval2') ~ région + dose",
    "Surv(seen - enrolled, status == 'décès') ~ région + dose",
];
const HEADER: [&str; 9] =
    ["id", "start", "stop", "right", "enrolled", "seen", "status", "région", "dose"];
const DATES: [&str; 8] =
    ["%F", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d%b%Y", "%d-%b-%y", "%B %-d, %Y", "%Y%m%d"];

#[derive(Clone, Debug)]
struct Saving {
    delimiter: &'static str,
    decimal: &'static str,
    dates: &'static str,
    missing: &'static str,
    newline: &'static str,
    above: &'static str,
    below: &'static str,
    encoding: &'static str,
    quotes_all: bool,
    has_blank_rows: bool,
}

const CLEAN: Saving = Saving {
    delimiter: ",",
    decimal: ".",
    dates: "%F",
    missing: "",
    newline: "\n",
    above: "",
    below: "",
    encoding: "utf-8",
    quotes_all: false,
    has_blank_rows: false,
};

impl Saving {
    fn cells(&self, row: u64) -> Vec<String> {
        let number = |x: f64| x.to_string().replace('.', self.decimal);
        let date = |days| NaiveDate::from_ymd_opt(2019, 12, 1).unwrap() + Days::new(days);
        let (stop, died) = (1.5 + (row * 7 % 23) as f64, !row.is_multiple_of(3));
        vec![
            format!("P{row}"),
            number((row % 4) as f64 / 4.0),
            number(stop),
            if died { number(stop + 2.25) } else { self.missing.into() },
            date(row * 11).format(self.dates).to_string(),
            date(row * 40 + 3).format(self.dates).to_string(),
            if died { "décès" } else { "vivant" }.into(),
            ["Île de France", "Côte, sud", "Isère"][row as usize / 2 % 3].into(),
            if row == 5 { self.missing.into() } else { number((row % 7) as f64 / 2.0) },
        ]
    }

    fn text(&self) -> String {
        let quoted = |cell: String| {
            if self.quotes_all || cell.contains(self.delimiter) {
                format!("\"{cell}\"")
            } else {
                cell
            }
        };
        let mut rows = vec![HEADER.map(String::from).to_vec()];
        for row in 0..24 {
            rows.push(self.cells(row));
            if self.has_blank_rows && row % 9 == 0 {
                rows.extend([Vec::new(), vec![String::new(); HEADER.len()]]);
            }
        }
        let line = |row: Vec<String>| {
            row.into_iter().map(quoted).collect::<Vec<_>>().join(self.delimiter) + "\n"
        };
        format!("{}{}{}", self.above, rows.into_iter().map(line).collect::<String>(), self.below)
    }

    fn load(&self, formula: &str) -> Result<Dataset, InputError> {
        let text = self.text().replace('\n', self.newline);
        let marked = format!("\u{feff}{text}");
        let bytes: Vec<u8> = match self.encoding {
            "utf-8" => text.into(),
            "marked utf-8" => marked.into(),
            "utf-16le" => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.chars().map(|c| c as u8).collect(),
        };
        let parsed = Formula::parse(formula)?;
        let table = Table::from_bytes("saved", &bytes, &parsed.columns(), &ReadOptions::default())?;
        Ok(read(&table, formula)?.dataset)
    }
}

prop_compose! {
    fn saving()(
        delimiter in select(&[",", ";", "\t", "|", " "][..]),
        decimal in select(&[".", ","][..]),
        dates in select(&DATES[..]),
        missing in select(&["", "NA", ".", "#N/A", "NULL", "\\N"][..]),
        newline in select(&["\n", "\r\n", "\r"][..]),
        above in select(&["", "Trial export\n", "Status, by dose; 2020\n\n", "# stop: days\n# v2\n"][..]),
        below in select(&["", "\n\n", "\nSource:registry\n"][..]),
        encoding in select(&["utf-8", "marked utf-8", "utf-16le", "utf-16be", "windows-1252"][..]),
        (quotes_all, has_blank_rows) in any::<(bool, bool)>(),
    ) -> Saving {
        Saving { delimiter, decimal, dates, missing, newline, above, below, encoding, quotes_all, has_blank_rows }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_saving_gives_the_clean_data(saving in saving(), formula in select(&FORMULAS[..])) {
        prop_assert_eq!(saving.load(formula), Ok(CLEAN.load(formula).unwrap()));
    }
}

#[test]
fn a_labelled_summary_is_refused_even_in_a_column_that_is_used() {
    let rows: String = (1..=20).map(|row| format!("{row},{row},Partial\n")).collect();
    let open = |last: &str| {
        let text = format!("id,time,surgery\n{rows}{last}");
        Table::from_bytes("trial", text.as_bytes(), &["id", "time"], &ReadOptions::default())
    };
    for last in ["Total,210,\n", "TOTAL (n = 20),210,\n21,3,x\n", "Mean:,10.5,\n\nSource: us\n"] {
        refused(open(last), &["line 22", "summary"]);
    }
    assert_eq!(open("Total,4,\nTotal,9,\n").unwrap().rows(), 22);
}
