//! `--report` and `--plots`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{CHANNING, COSMESIS, Folder, cohort, csv};

const TAG: &str = "<img src=x>";
const FORMULA: &str = "=SUM(A1)&B2";

/// A folder with `report.html`, from data whose levels look like markup and whose ids are secret.
fn awkward_report() -> Folder {
    let folder = Folder::new();
    let rows = cohort(300).into_iter().enumerate().map(|(i, s)| {
        let arm = [FORMULA, TAG][usize::from(s.arm)];
        format!("secret{i},{},{},{},{},{arm}", s.entry, s.exit, s.event, s.x)
    });
    folder.write("awkward.csv", csv("id,entry,exit,event,x,arm", rows));
    folder.text(
        "fit awkward.csv --formula 'Surv(entry, exit, event) ~ x + dynamic(arm)' --id id \
         --intervals 4 --report report.html",
    );
    folder
}

fn file_names(folder: &Folder, within: &str) -> String {
    let entries = fs::read_dir(folder.path(within)).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn the_plots_are_those_of_the_report() {
    let folder = Folder::new();
    folder.text(&format!("{CHANNING} --gamma estimate --report a.html --plots new/plots"));
    let names = file_names(&folder, "new/plots");
    assert_eq!(
        names,
        "effects.svg gamma.svg hazard.svg observed.svg rank.svg survival.svg trace.svg"
    );
    let page = folder.read("a.html");
    assert!(names.split(' ').all(|name| page.contains(&folder.read(&format!("new/plots/{name}")))));
    assert!(page.contains("We analysed 462 observations"));
}

#[test]
fn the_check_starts_after_the_first_men_have_died_unless_told_otherwise() {
    // The only two men at risk in Channing House die at 777 and 781 months.
    let folder = Folder::new();
    folder.text(&format!("{CHANNING} --plots chosen"));
    assert!(folder.read("chosen/observed.svg").contains("Survival from time 836"));
    folder.text(&format!("{CHANNING} --plots given --given 816"));
    assert_eq!(folder.read("given/observed.svg").matches("Survival from time 816").count(), 2);
    assert!(folder.read("given/survival.svg").contains("Survival from time 816"));
}

#[test]
fn a_short_run_without_covariates_has_a_report_that_warns() {
    let folder = Folder::new();
    let no_terms = COSMESIS.replace("chemo", "1");
    folder.ending(3, &format!("{no_terms} --intervals 1 --chains 1 --draws 1 --report a.html"));
    let page = folder.read("a.html");
    assert!(["NOT CONVERGED", "DID NOT meet", "Turnbull"].iter().all(|text| page.contains(text)));
}

#[test]
fn paths_and_times_are_checked() {
    let folder = Folder::new();
    for (options, cause) in [
        ("--report channing.csv", "would overwrite the input"),
        ("--plots channing.csv", "cannot make the folder"),
        ("--plots . --report trace.svg", "is the same file as --plots"),
        ("--given 816", "--report"),
        ("--report a.html --given 5000", "before the last time, 1207"),
        ("--report a.html --given -1", "at least 0"),
    ] {
        folder.refuses(&format!("{CHANNING} {options}"), cause);
    }
}

#[test]
fn the_report_holds_no_ids_and_no_markup_from_the_data() {
    let page = awkward_report().read("report.html");
    assert!(!page.contains("secret") && !page.contains(TAG) && !page.contains(FORMULA));
}

/// Runs in the page once it has loaded, and replaces the page with what it found.
const PROBE: &str = r#"<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const spills = (text) => {
    const [inner, outer] = [box(text), box(text.closest("figure > svg"))];
    return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom;
  };
  const shows = (figure) => box(figure).height > 80
    && [...figure.querySelectorAll("svg svg path")].some((path) => path.getTotalLength() > 0);
  const found = {
    drawn: all("figure").filter(shows).map((figure) => figure.querySelector("a[href^='blob:']").download),
    spilt: all("text").filter((text) => text.textContent.trim() && spills(text)).map((text) => text.textContent),
    loaded: performance.getEntriesByType("resource").length + all("img, link, [src]").length,
    text: document.body.innerText,
    labels: all("text").map((text) => text.textContent.trim()),
  };
  document.documentElement.innerHTML = "<plaintext></plaintext>";
  document.querySelector("plaintext").textContent = JSON.stringify(found);
})</script>"#;

/// What the probe finds in a page.
fn open_in_chromium(folder: &Folder, page: &str) -> Value {
    folder.write("probed.html", folder.read(page) + PROBE);
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--dump-dom"]);
    // Chromium refuses to run as root inside its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path(page).metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let output = chromium.arg(folder.path("probed.html")).output().expect("chromium is on PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    let found = dom.split_once("<plaintext>").and_then(|(_, rest)| rest.split_once("</plaintext>"));
    let (found, _) = found.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_str(found).unwrap()
}

#[test]
#[ignore = "needs chromium on PATH"]
fn chromium_draws_every_plot_and_keeps_levels_as_text() {
    let found = open_in_chromium(&awkward_report(), "report.html");
    let plots = "effects curves jumps pieces survival hazard observed trace rank".split(' ');
    assert_eq!(found["drawn"], plots.map(|name| format!("{name}.svg")).collect::<Value>());
    assert_eq!((&found["spilt"], &found["loaded"]), (&json!([]), &json!(0)));
    let (text, labels) = (found["text"].as_str().unwrap(), found["labels"].as_array().unwrap());
    assert!(text.contains(&format!("Log hazard ratio of arm[{FORMULA}]")), "{text}");
    assert!(text.contains(&format!("arm = {TAG}.")), "{text}");
    for level in [TAG, FORMULA] {
        assert!(labels.contains(&json!(format!("arm = {level}"))), "{labels:?}");
    }
}
