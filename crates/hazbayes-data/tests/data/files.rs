//! Files as people save them.

use hazbayes_data::{Dataset, DecimalMark, Formula, InputError, ReadOptions, Table};
use proptest::prelude::*;

use crate::support::{read, refused, seeded};

const FORMULA: &str = "Surv(time, event) ~ sex + age + dose";
const CLEAN: &str = "time,event,sex,age,dose
5.5,1,male,61,0.1
8,0,female,47,0.7
12.25,1,female,,0.2
20,1,female,55,0.4
23,0,male,70,1.3
30,1,male,52,0.9
";
/// The same rows, below a title on the sheet `Trial`, with dates in `seen`; two more on `Pilot`.
const WORKBOOK: &[u8] = include_bytes!("../fixtures/trial.xlsx");
/// The same rows, with a codec and a type for each column, and timestamps in `seen`.
const PARQUET: &[u8] = include_bytes!("../fixtures/trial.parquet");

fn open(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table, InputError> {
    Table::from_reader("trial.csv", bytes.as_ref(), &Formula::parse(FORMULA)?.columns(), options)
}

fn load_with(bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Dataset, InputError> {
    Ok(read(&open(bytes, &options)?, FORMULA)?.dataset)
}

fn load(bytes: impl AsRef<[u8]>) -> Result<Dataset, InputError> {
    load_with(bytes, ReadOptions::default())
}

fn each_line(edit: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(index, line)| edit(index, line) + "\n").collect()
}

#[test]
fn dialects_and_layouts_give_the_same_data() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let quoted = |line: &str| format!("\"{}\"", line.replace(',', "\",\""));
    let row_name = |i: usize| if i == 0 { String::new() } else { format!("\"{i}\"\t") };
    for text in [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        european.replace(';', "\t"),
        format!("sep=;\n{european}"),
        format!("Survival time, by sex, age and dose\n\n{european}"),
        european,
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("Trial results,,,,\ntime,in months,,,\n{CLEAN}"),
        CLEAN.replace('\n', "\n\n,,,,\n"),
        format!("{CLEAN}\nSource: the registry\n"),
        CLEAN.replace(',', " , "),
        each_line(|_, line| quoted(line)),
        each_line(|_, line| quoted(line).replace(',', ", ")),
        each_line(|_, line| quoted(line).replace('.', ",")),
        each_line(|i, line| format!("{line}{}", if i == 0 { "" } else { "," })),
        each_line(|i, line| {
            format!("\"{}\",{line}", if i == 0 { "".into() } else { i.to_string() })
        }),
        each_line(|i, line| row_name(i) + &line.replace(',', "\t")),
        each_line(|_, line| quoted(line).replace(',', " ")),
        each_line(|_, line| format!("{line},\"a; b,\n\"\"c\"\"\"")),
    ] {
        assert_eq!(load(&text), load(CLEAN), "{text}");
    }
    let spaces = ReadOptions { delimiter: Some(b' '), ..ReadOptions::default() };
    assert_eq!(load_with(CLEAN.replace(',', " "), spaces), load(CLEAN));
}

#[test]
fn encodings_give_the_same_levels() {
    let text = CLEAN.replace(",male", ",männlich").replace("female", "féminin");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    let windows = text.chars().map(|c| c as u8).collect();
    for bytes in
        [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows]
    {
        let prepared = read(&open(bytes, &ReadOptions::default()).unwrap(), FORMULA).unwrap();
        assert_eq!(prepared.names[0], "sex[männlich]");
    }
}

#[test]
fn errors_name_the_line_in_the_file() {
    let text = format!("Title\n\n{}", CLEAN.replace("\n20,1,female,55", "\n\n20,1,female,old"));
    for ending in ["\n", "\r\n", "\r"] {
        refused(load(text.replace('\n', ending)), &["trial.csv, line 8, column `age`: \"old\""]);
    }
    let missing = ReadOptions { missing: vec!["old".into()], ..ReadOptions::default() };
    let account = read(&open(text, &missing).unwrap(), FORMULA).unwrap().account;
    assert_eq!(account.dropped[0].lines, [6, 8]);
}

#[test]
fn damaged_text_is_refused() {
    refused(load(""), &["empty"]);
    refused(load("time,event,sex,age,dose\n"), &["no rows"]);
    refused(load(b"\x00\x01\x02"), &["not delimited text"]);
    refused(load(CLEAN.replace("0.7", "0,7")), &["line 3 has 6 cells where the header has 5"]);
    refused(load(CLEAN.replace("female,47", "47")), &["line 3 has 4 cells"]);
    refused(load(CLEAN.replace("0.7", "\"0.7")), &["line 3 opens a quote"]);
    refused(load(format!("Title\n{}", CLEAN.replace("age", "Age"))), &["nearest name is `Age`"]);
    let totalled = each_line(|i, line| format!("id{i},{line}")) + "Total,98.75,1,male,285,3.6";
    refused(load(totalled), &["line 8", "summary"]);
    refused(Table::read("no-such-file.csv", &[], &ReadOptions::default()), &["no-such-file.csv"]);
}

#[test]
fn a_lone_word_in_a_narrow_table_is_data() {
    let text = b"left,right\n1,2\nlost,\n";
    let table = Table::from_bytes("visits.csv", text, &["left", "right"], &ReadOptions::default());
    refused(table.unwrap().numbers("left"), &["line 3", "\"lost\" is not a number"]);
}

#[test]
fn a_point_may_group_thousands_in_a_semicolon_file() {
    let days = |text: &str, decimal_mark| {
        let options = ReadOptions { decimal_mark, ..ReadOptions::default() };
        Table::from_bytes("days.csv", text.as_bytes(), &[], &options)?.numbers("days")
    };
    refused(days("days;x\n1.042;1\n980;0", None), &["line 2", "--decimal"]);
    assert_eq!(days("days;x\n1.042;1\n980;0", Some(DecimalMark::Comma)), Ok(vec![1042.0, 980.0]));
    assert_eq!(days("days;x\n1.042;0.5", None), Ok(vec![1.042]));
    assert_eq!(days("days,x\n1.042,1", None), Ok(vec![1.042]));
}

#[test]
fn a_workbook_gives_the_same_data() {
    let sheet = |name: &str| ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() };
    assert_eq!(load_with(WORKBOOK, sheet("Trial")), load(CLEAN));
    refused(load(WORKBOOK), &["\"Trial\", \"Pilot\"", "--sheet"]);
    refused(load_with(WORKBOOK, sheet("Main")), &["no sheet \"Main\""]);
    let dates = Table::from_bytes("trial.xlsx", WORKBOOK, &["seen"], &ReadOptions::default());
    refused(dates.unwrap().numbers("seen"), &["row 5", "\"2020-01-31\" is a date"]);
    refused(load(&WORKBOOK[..900]), &["not a readable workbook"]);
}

#[test]
fn a_decimal_mark_leaves_typed_numbers_alone() {
    let (decimal_mark, sheet) = (Some(DecimalMark::Comma), Some("Trial".into()));
    let options = ReadOptions { decimal_mark, sheet, ..ReadOptions::default() };
    assert_eq!(load_with(WORKBOOK, options.clone()), load(CLEAN));
    assert_eq!(load_with(PARQUET, options), load(CLEAN));
}

#[test]
fn parquet_gives_the_same_data() {
    assert_eq!(load(PARQUET), load(CLEAN));
    let all = Table::from_bytes("trial.parquet", PARQUET, &[], &ReadOptions::default());
    refused(all.unwrap().numbers("seen"), &["holds dates"]);
    refused(load(&PARQUET[..900]), &["not a readable Parquet file"]);
}

const STRAY: &[u8] = b",;\t\r\n\" .a1\xe9\xff";

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn edited_text_is_read_or_refused_by_name(
        edits in proptest::collection::vec((0..CLEAN.len(), proptest::sample::select(STRAY)), 1..6),
    ) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        edits.into_iter().for_each(|(position, byte)| bytes[position] = byte);
        match load(bytes) {
            Ok(data) => prop_assert!(data.rows() <= 6),
            Err(error) => prop_assert!(error.to_string().starts_with("trial.csv")),
        }
    }
}
