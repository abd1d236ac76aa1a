//! Typed, packed and foreign files. `fixtures/make.py` and `fixtures/make.R` write them.

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use hazbayes_data::{Formula, InputError, MAX_UNPACKED_BYTES, Prepared, ReadOptions, Table};
use proptest::prelude::*;

use crate::support::{read, refused, seeded};

const DAYS: [f64; 6] = [5.5, 8.0, 12.25, 20.0, 23.0, 30.0];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn prepare_with(path: &Path, formula: &str, options: &ReadOptions) -> Result<Prepared, InputError> {
    read(&Table::read(path, &Formula::parse(formula)?.columns(), options)?, formula)
}

fn prepare(name: &str, formula: &str) -> Result<Prepared, InputError> {
    prepare_with(&fixture(name), formula, &ReadOptions::default())
}

fn whole(bytes: &[u8]) -> Result<Table, InputError> {
    Table::from_bytes("data", bytes, &[], &ReadOptions::default())
}

#[track_caller]
fn assert_times(prepared: &Prepared, expected: &[f64]) {
    let times: Vec<f64> = prepared.dataset.observations().iter().map(|row| row.last()).collect();
    let agree = times.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(agree && times.len() == expected.len(), "{times:?}");
}

#[test]
fn dates_and_durations_are_counted_in_days() {
    let differences =
        ["typed.parquet", "typed.xlsx", "typed.dta", "old.dta", "typed.xpt", "typed.sas7bdat"];
    let cases = differences.map(|name| (name, "end - start"));
    for (name, time) in cases.into_iter().chain([("typed.parquet", "time"), ("typed.xlsx", "time")])
    {
        let prepared = prepare(name, &format!("Surv({time}, event) ~ 1")).unwrap();
        assert_times(&prepared, &DAYS);
        assert_eq!(prepared.account.events, 4);
        assert_eq!(prepared.account.notes(), [format!("In `{time}`, time is counted in days.")]);
    }
    for name in differences {
        assert_times(
            &prepare(name, "Surv(start - '2020-02-24', event) ~ 1").unwrap(),
            &[1., 2., 3., 4., 5., 6.],
        );
    }
    assert_times(&prepare("interval.parquet", "Surv(time, time > 0) ~ 1").unwrap(), &DAYS);
    refused(prepare("interval.parquet", "Surv(months, time > 0) ~ 1"), &["`months` counts months"]);
}

#[test]
fn categories_keep_their_order() {
    for name in ["typed.parquet", "typed.dta", "old.dta"] {
        let prepared = prepare(name, "Surv(end - start, event) ~ stage").unwrap();
        assert_eq!(prepared.names, ["stage[low]", "stage[high]"], "{name}");
        assert_eq!(prepared.dataset.covariates()[1], [0.0, 1.0, 0.0, 1.0, 0.0]);
    }
    let codes = prepare("typed.parquet", "Surv(time, event) ~ centre").unwrap();
    assert_eq!(codes.names, ["centre[2]", "centre[10]"]);
    let prepared = prepare("typed.parquet", "Surv(time, event) ~ grade + price").unwrap();
    assert_eq!(prepared.names, ["grade[2]", "grade[3]", "price"]);
    assert_eq!(prepared.dataset.covariates()[2], [-1.25, 0.0, 2.5, 3.0, 4.0, 5.0]);
    assert!(prepared.account.notes()[0].contains("--reference"));
    assert_eq!(
        prepare("typed.parquet", "Surv(time, event) ~ strata(id)").unwrap().stratum_names.len(),
        6
    );
}

#[test]
fn missing_codes_of_sas_and_stata_are_missing() {
    for name in ["typed.dta", "typed.xpt", "typed.sas7bdat"] {
        let prepared = prepare(name, "Surv(end - start, event) ~ age + site").unwrap();
        assert_eq!(prepared.names, ["age", "site[Zürich]"], "{name}");
        assert_eq!(prepared.dataset.covariates()[0], [61.5, 55.0, 99.0]);
    }
}

#[test]
fn value_labels_stand_beside_their_numbers() {
    let stata = |formula: &str| prepare("typed.dta", &format!("Surv(end - start, {formula}"));
    for event in ["event == 1", "event == 'dead'", "lost == 0", "lost != 'censored'"] {
        assert_eq!(stata(&format!("{event}) ~ 1")).unwrap().account.events, 4, "{event}");
    }
    refused(stata("lost) ~ 1"), &["1 is labelled \"censored\"", "lost == 0"]);
    assert!(stata("event) ~ age").unwrap().account.notes().concat().contains("99 for \"refused\""));
    let options = ReadOptions { missing: vec!["refused".into()], ..ReadOptions::default() };
    let prepared = prepare_with(&fixture("typed.dta"), "Surv(end - start, event) ~ age", &options);
    assert_eq!(prepared.unwrap().dataset.covariates(), [[61.5, 47.0, 55.0]]);
}

#[test]
fn a_stata_file_may_have_notes_and_long_strings() {
    let table = whole(&std::fs::read(fixture("pandas.dta")).unwrap()).unwrap();
    let cells = |name| table.column(name).unwrap().texts();
    assert_eq!(cells("note"), ["x"; 6]);
    assert_eq!([&cells("stage")[1], &cells("start")[4]], ["high", "2020-02-29"]);
}

#[test]
fn a_workbooks_errors_are_missing_but_its_uncomputed_formulas_are_not() {
    assert_eq!(
        prepare("typed.xlsx", "Surv(time, event) ~ site").unwrap().account.dropped[0].lines,
        [3, 5]
    );
    refused(
        prepare("typed.xlsx", "Surv(time, event) ~ age"),
        &["cell F4", "=30+30", "no stored value"],
    );
}

#[test]
fn a_folder_of_parts_is_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        prepare_with(folder.path(), "Surv(time, time > 0) ~ stage + site", &ReadOptions::default())
    };
    refused(open(), &["no Parquet files"]);
    for (part, name) in [("site=New%20York", "first.parquet"), ("site=Oslo", "second.parquet")] {
        std::fs::create_dir(folder.path().join(part)).unwrap();
        std::fs::copy(fixture(name), folder.path().join(part).join("part-0.parquet")).unwrap();
    }
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    let prepared = open().unwrap();
    assert_times(&prepared, &[5.5, 8.0, 20.0, 23.0, 30.0]);
    assert_eq!(prepared.names, ["stage[low]", "stage[high]", "site[Oslo]"]);
    assert_eq!(prepared.coding.sources()[1].levels()[0], "New York");
    std::fs::create_dir(folder.path().join("_delta_log")).unwrap();
    refused(open(), &["Delta"]);
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn gzip_is_unpacked_up_to_a_limit() {
    let members = [packed(b"x\n1\n"), packed(b"2\n")].concat();
    assert_eq!(whole(&members).unwrap().numbers("x").unwrap(), [1.0, 2.0]);
    let parquet = packed(&std::fs::read(fixture("typed.parquet")).unwrap());
    assert_eq!(whole(&parquet).unwrap().rows(), 6);
    refused(whole(&members[..members.len() - 9]), &["not a readable gzip file"]);
    refused(whole(&packed(&members)), &["packed twice"]);
    let bomb = packed(&vec![b'0'; 1_000_000]).repeat(MAX_UNPACKED_BYTES as usize / 1_000_000 + 1);
    refused(whole(&bomb), &["limit of 1000000000 bytes"]);
}

#[test]
fn formats_that_are_not_read_are_named() {
    refused(whole(b"$FL2@(#) IBM SPSS STATISTICS"), &["SPSS", "haven::"]);
    refused(whole(&packed(b"X\n\0\0\0\x03")), &["R data file"]);
    refused(whole(b"ARROW1\0\0"), &["Feather", "Parquet"]);
    refused(whole(b"**COMPRESSED** **COMPRESSED**"), &["CPORT", "CIMPORT"]);
}

#[test]
fn an_encoding_is_said_and_can_be_chosen() {
    let levels = |bytes: &[u8], encoding: Option<&str>| {
        let options =
            ReadOptions { encoding: encoding.map(String::from), ..ReadOptions::default() };
        let table = Table::from_bytes("data", bytes, &[], &options)?;
        read(&table, "Surv(t, t > 0) ~ x")
            .map(|prepared| (prepared.names.concat(), prepared.account.notes().concat()))
    };
    let latin = b"t,x\n1,Bern\n2,Z\xfcrich\n";
    let (name, note) = levels(latin, None).unwrap();
    assert!(name == "x[Zürich]" && note.contains("windows-1252") && note.contains("--encoding"));
    assert_eq!(levels(latin, Some("latin-1")).unwrap().0, "x[Zürich]");
    assert_eq!(levels(latin, Some("cp1251")).unwrap().0, "x[Zьrich]");
    refused(levels(latin, Some("utf-8")), &["line 3 is not valid UTF-8"]);
    refused(levels(latin, Some("klingon")), &["no encoding `klingon`"]);
    let unmarked: Vec<u8> = "t,x\n1,a\n2,é\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(levels(&unmarked, None).unwrap().0, "x[é]");
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(
        name in "typed\\.(parquet|dta|xpt|sas7bdat)|old\\.dta",
        edits in proptest::collection::vec((0..5000usize, any::<u8>()), 1..4),
        length in proptest::option::weighted(0.2, 0..5000usize),
    ) {
        let mut bytes = std::fs::read(fixture(&name)).unwrap();
        let size = bytes.len();
        edits.into_iter().for_each(|(position, byte)| bytes[position % size] = byte);
        bytes.truncate(length.unwrap_or(size));
        if let Err(error) = whole(&bytes) {
            prop_assert!(error.to_string().starts_with("data"));
        }
    }
}
