use std::sync::LazyLock;

use hazbayes::{Column, Fit, FitOptions, PredictOptions, Results, Settings, Table};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// The magic, the version and two lengths come before the header.
const PREAMBLE: usize = 32;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn table() -> Table {
    let numbers =
        |value: fn(f64) -> f64| Column::numeric((1..=40).map(f64::from).map(value).collect());
    let labels = |all: &[&str]| Column::text(all.iter().cycle().take(40).collect::<Vec<_>>());
    let columns = [
        ("time", numbers(|i| 10.0 + 9.0 * i.sin())),
        ("event", numbers(|i| f64::from(i % 5.0 > 0.0))),
        ("dose", numbers(|i| 3.0 + (2.0 * i).cos())),
        ("arm", labels(&["a", "b", "c"])),
        ("site", labels(&["x", "y"])),
        ("patient", Column::text((0..40).map(|i| format!("secret-{i}")))),
    ];
    Table::new("trial", columns).unwrap()
}

/// Short fits of both model families, which between them fill every part of the format.
static FITS: LazyLock<[Fit; 2]> = LazyLock::new(|| {
    let common =
        r#"{"id": "patient", "criteria": true, "cuts": [5, 12], "chains": 2, "draws": 20}"#;
    [("gamma", "estimate"), ("effects", "dynamic")].map(|(name, value)| {
        let options = FitOptions::from_json(common).unwrap().with(name, value).unwrap();
        hazbayes::fit(&table(), "Surv(time, event) ~ log(dose) + arm + strata(site)", &options)
            .unwrap()
    })
});

/// Everything that a user can get from a fit.
fn everything(fit: &Fit) -> Vec<String> {
    let mut draws = Vec::new();
    fit.write_draws_csv(&mut draws).unwrap();
    let mut all = vec![fit.to_string(), fit.summary().to_json(), String::from_utf8(draws).unwrap()];
    for (quantity, standardise) in [("rmst", false), ("median", true)] {
        let options = PredictOptions::default().with("type", quantity).unwrap();
        let predicted =
            fit.predict(Some(&table()), &PredictOptions { standardise, ..options }, &());
        all.push(
            predicted.map_or_else(|error| error.to_string(), |predictions| predictions.to_json()),
        );
    }
    let compared = hazbayes::compare(&[("a", fit), ("b", &FITS[0])]);
    all.push(compared.map_or_else(|error| error.to_string(), |comparison| comparison.to_json()));
    all
}

#[test]
fn a_saved_fit_gives_identical_results() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.fit");
    for fit in &*FITS {
        fit.save(&path).unwrap();
        let loaded = Fit::load(&path).unwrap();
        assert_eq!(everything(&loaded), everything(fit));
        assert_eq!(loaded.to_bytes(), fit.to_bytes());
    }
}

#[test]
fn a_saved_fit_holds_no_ids_or_row_times() {
    let bytes = FITS[0].to_bytes();
    let holds = |part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    let time = table().numbers("time").unwrap()[0];
    assert!(
        !holds(b"secret") && !holds(&time.to_le_bytes()) && !holds(time.to_string().as_bytes())
    );
}

/// A file with this header and these numbers, and with the lengths and checksum to match.
fn sealed(header: &Value, numbers: &[u8]) -> Vec<u8> {
    let header = header.to_string().into_bytes();
    let sizes = [1, header.len() as u64, numbers.len() as u64 / 8].map(u64::to_le_bytes);
    let bytes = [b"HAZBAYES", sizes.as_flattened(), &header, numbers].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

fn parts(fit: &Fit) -> (Value, Vec<u8>) {
    let bytes = fit.to_bytes();
    let end = PREAMBLE + u64::from_le_bytes(bytes[16..24].try_into().unwrap()) as usize;
    (serde_json::from_slice(&bytes[PREAMBLE..end]).unwrap(), bytes[end..bytes.len() - 4].to_vec())
}

/// The JSON pointer of every value within `value`.
fn pointers(value: &Value, own: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(i, child)| (i.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    let below =
        children.into_iter().flat_map(|(name, child)| pointers(child, format!("{own}/{name}")));
    below.chain([own.clone()]).collect()
}

fn assert_usable_or_refused(bytes: &[u8]) {
    match Fit::from_bytes(bytes) {
        Ok(fit) => assert!(everything(&fit).iter().all(|text| !text.is_empty())),
        Err(error) => assert!(error.to_string().contains("damaged"), "{error}"),
    }
}

#[test]
fn criteria_that_are_not_finite_do_not_lose_the_fit() {
    let (mut header, numbers) = parts(&FITS[0]);
    header["criteria"]["dic"] = json!(f64::INFINITY);
    assert!(Fit::from_bytes(&sealed(&header, &numbers)).unwrap().criteria().unwrap().dic.is_nan());
}

#[test]
fn any_value_in_a_sealed_header_is_usable_or_refused() {
    for fit in &*FITS {
        let (header, numbers) = parts(fit);
        assert!(Fit::from_bytes(&sealed(&header, &numbers)).is_ok());
        for pointer in pointers(&header, String::new()) {
            for value in [
                json!(null),
                json!(0),
                json!(3),
                json!(-1e300),
                json!(1e300),
                json!(u64::MAX),
                json!([]),
            ] {
                let mut header = header.clone();
                *header.pointer_mut(&pointer).unwrap() = value;
                assert_usable_or_refused(&sealed(&header, &numbers));
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn arbitrary_bytes_are_refused(start in 0..=PREAMBLE, rest in prop::collection::vec(any::<u8>(), 0..200)) {
        let bytes = [&FITS[0].to_bytes()[..start], &rest].concat();
        prop_assert!(Fit::from_bytes(&bytes).unwrap_err().is_bad_input());
    }

    #[test]
    fn any_cut_or_changed_byte_is_noticed(place in any::<prop::sample::Index>(), change in 1..=u8::MAX) {
        let mut bytes = FITS[1].to_bytes();
        let place = place.index(bytes.len());
        prop_assert!(place == 0 || Fit::from_bytes(&bytes[..place]).unwrap_err().to_string().contains("cut off"));
        bytes[place] ^= change;
        prop_assert!(Fit::from_bytes(&bytes).is_err());
    }

    #[test]
    fn any_sealed_numbers_are_usable_or_refused(
        which in 0..2_usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::num::f64::ANY), 1..20),
    ) {
        let (header, mut numbers) = parts(&FITS[which]);
        let words = numbers.as_chunks_mut().0;
        edits.into_iter().for_each(|(place, value)| words[place.index(words.len())] = value.to_le_bytes());
        assert_usable_or_refused(&sealed(&header, &numbers));
    }
}
