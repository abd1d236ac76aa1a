//! Help, example data, and options that are refused at once.

use hazbayes::{FitOptions, PredictOptions, ReadOptions, Setting, Settings};

use crate::support::{CHANNING, Folder};

#[test]
fn bad_options_are_refused_before_the_data_are_read() {
    let folder = Folder::new();
    for (options, cause) in [
        ("--gamma 2", "from 0 to 1"),
        ("--gamma nan", "from 0 to 1"),
        ("--gamma 0.5 --baseline-prior jumps", "needs gamma = 0"),
        ("--effects wobbly", "`varying`"),
        ("--cuts 3,2", "increasing"),
        ("--cuts -1,2", "positive"),
        ("--cuts 1 --intervals 2", "not both"),
        ("--intervals 0", "from 1 to 1000"),
        ("--chains 0", "from 1 to 256"),
        ("--draws 1e18", "whole number"),
        ("--draws 1e7 --chains 256", "above the limit"),
        ("--draws 1e6 --thin 1e6", "above the limit"),
        ("--warmup -5", "whole number"),
        ("--thin 2", "needs a set number"),
        ("--threads 100000", "from 1 to 1024"),
        ("--seed 1.5", "whole number"),
        ("--baseline-prior 'gamma(1)'", "gamma(SHAPE,RATE)"),
        ("--baseline-prior 'gamma(0,1)'", "shape must be a positive"),
        ("--coef-prior 'normal(0,-1)'", "standard deviation"),
        ("--a0 5", "needs an explicit"),
        ("--coef-bounds x=1", "LOWER,UPPER"),
        ("--baseline-bounds 2,1", "below its upper bound"),
        ("--colour blue", "unexpected argument"),
    ] {
        folder.refuses(&format!("fit absent.csv --formula 'Surv(t, d) ~ x' {options}"), cause);
    }
    folder.refuses("fit absent.csv --formula 'Surv(t, d) ~ x +'", "^");
    folder.refuses("sweep absent.csv --formula 'Surv(t, d) ~ x' --gamma 0,7", "from 0 to 1");
    folder.refuses(&format!("{CHANNING} --coef-bounds sex=0,1"), "the model has: sex[male]");
}

#[test]
fn example_data_are_listed_and_printed() {
    let folder = Folder::new();
    assert!(folder.text("data").contains("Hyde (1980)"));
    assert_eq!(folder.text("data channing"), folder.read("channing.csv"));
    folder.refuses("data chaning", "channing or cosmesis");
}

#[test]
fn every_option_is_in_the_help_and_the_reference() {
    fn names<T>(all: &[Setting<T>]) -> impl Iterator<Item = String> {
        all.iter().map(|setting| format!("--{}", setting.name))
    }
    let manual = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
    let pages: Vec<String> =
        manual.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let help = Folder::new().text("fit --help") + &Folder::new().text("predict --help");
    for flag in
        names(FitOptions::ALL).chain(names(PredictOptions::ALL)).chain(names(ReadOptions::ALL))
    {
        assert!(help.contains(&flag) && pages.concat().contains(&flag), "{flag}");
    }
}
