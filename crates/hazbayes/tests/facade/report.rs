//! Plots of fits with awkward covariates, with and without their data.

use hazbayes::{Column, Dataset, Fit, FitOptions, Formula, Report, Settings, Table, prepare};

const ROWS: usize = 140;

fn fitted(terms: &str) -> (Fit, Dataset) {
    let numbers = |value: fn(usize) -> f64| Column::numeric((0..ROWS).map(value).collect());
    let factor = |levels: &[&str], code: fn(usize) -> usize| {
        let codes = (0..ROWS).map(|i| Some(code(i) as u32)).collect();
        Column::factor(levels.iter().map(|&level| level.into()).collect(), codes)
    };
    let columns = [
        ("time", numbers(|i| (i * 37 % ROWS + 1) as f64)),
        ("died", numbers(|i| f64::from(i % 5 > 0))),
        ("dose", numbers(|i| 1e-7 * (i + 1) as f64)),
        ("year", numbers(|i| 2000.0 + (i % 9) as f64 / 10.0)),
        ("rare", numbers(|i| if i % 20 == 1 { i as f64 } else { 0.0 })),
        ("region", factor(&["NA", "EU", "lone"], |i| if i == 1 { 2 } else { i % 2 })),
        ("site", factor(&["a", "b", "c", "d", "e", "f", "g"], |i| i % 7)),
        ("ward", numbers(|i| (i % 7 + 1) as f64)),
    ];
    let formula = Formula::parse(&format!("Surv(time, died) ~ {terms}")).unwrap();
    let options = FitOptions::from_json(r#"{"intervals": 2, "draws": 20}"#).unwrap();
    let data = prepare(&Table::new("trial", columns).unwrap(), &formula, &options.data).unwrap();
    (Fit::new(&data, &formula, &options, &()).unwrap(), data.dataset)
}

#[test]
fn each_kind_of_covariate_gets_subjects_and_groups_that_suit_it() {
    for (terms, subject, group) in [
        ("log(dose)", "dose = 0.0000035", "Lowest third"),
        ("year", "year = 2000.2", "Highest third"),
        ("rare", "rare = 3", "Middle third"),
        ("region + year", "region = NA", "region = EU"),
        ("site", "site = e", "Lowest third"),
        ("factor(ward) + ward:year", "ward = 2", "Lowest third"),
        ("strata(site, ward)", "site = b, ward = 2", "Kaplan-Meier"),
    ] {
        let (fit, data) = fitted(terms);
        let report = Report::new(&fit).with_data(&data).unwrap();
        assert!(report.plot("hazard").unwrap().to_svg().contains(subject), "{terms}");
        assert!(report.plot("observed").unwrap().to_svg().contains(group), "{terms}");
        assert_eq!(
            report.to_html().unwrap().matches("<figure>").count(),
            report.plot_names().len()
        );
    }
}

#[test]
fn a_group_of_one_is_not_shown() {
    let (fit, data) = fitted("region");
    let svg = Report::new(&fit).with_data(&data).unwrap().plot("observed").unwrap().to_svg();
    assert!(svg.contains("region = NA") && !svg.contains("lone"));
}

#[test]
fn a_loaded_fit_has_every_plot_that_needs_no_data() {
    let (fit, _) = fitted("dynamic(year) + dose");
    let loaded = Fit::from_bytes(&fit.to_bytes()).unwrap();
    let report = Report::new(&loaded);
    assert_eq!(report.to_html().unwrap(), Report::new(&fit).to_html().unwrap());
    let error = report.plot("observed").unwrap_err().to_string();
    assert!(
        error.contains("needs the data") && error.contains("effects, curves, jumps"),
        "{error}"
    );
    assert!(report.with_data(&fitted("dose").1).is_err());
}
