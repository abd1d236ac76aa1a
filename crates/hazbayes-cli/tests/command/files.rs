//! Each kind of sample, saved as people save it, gives the same fit or a message with the cause.

use std::fs::File;

use rust_xlsxwriter::Workbook;

use crate::support::{Folder, Subject, cohort, csv, expect};

const RESPONSES: [&str; 3] =
    ["Surv(exit, event)", "Surv(entry, exit, event)", "Surv(left, right, type=\"interval2\")"];

fn clean() -> String {
    let line = |Subject { entry, exit, event, x, arm }| {
        let (left, arm) = ((exit * 4.0).floor() / 4.0, ["témoin", "traité"][usize::from(arm)]);
        let right = if event == 1 { (left + 0.25).to_string() } else { String::new() };
        format!("{entry},{exit},{left},{right},{x},{arm},{event}")
    };
    csv("entry,exit,left,right,x,arm,event", cohort(60).into_iter().map(line))
}

fn fit(file: &str, response: &str) -> String {
    format!("fit {file} --formula '{response} ~ x + arm' --intervals 3")
}

fn workbook(text: &str) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    for (line, row) in text.lines().zip(0..) {
        for (cell, column) in line.split(',').zip(0..) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
    book.save_to_buffer().unwrap()
}

fn variants(clean: &str) -> Vec<(&'static str, Vec<u8>)> {
    let events = |yes: &str, no: &str| {
        clean.replace(",1\n", &format!(",{yes}\n")).replace(",0\n", &format!(",{no}\n"))
    };
    let row_name = |(i, line): (usize, &str)| {
        format!("\"{}\",{line}\n", if i == 0 { String::new() } else { i.to_string() })
    };
    let texts = [
        ("semicolons", clean.replace(',', ";")),
        ("decimal-commas", clean.replace(',', ";").replace('.', ",")),
        ("tabs", clean.replace(',', "\t")),
        ("bom-crlf", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("title", format!("Trial export\n\n{clean}")),
        ("empty-rows", clean.replace(",0\n", ",0\n,,,,,,\n\n")),
        ("padded", clean.replace(',', " , ")),
        ("row-names", clean.lines().enumerate().map(row_name).collect()),
        ("logical", events("TRUE", "FALSE")),
        ("yes-no", events("yes", "no")),
        ("infinite", clean.replace(",,", ",Inf,")),
        ("na", clean.replace(",,", ",NA,")),
        ("mixed-case", clean.replacen("témoin", "Témoin ", 3)),
    ];
    let encoded = [
        ("utf-16", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("windows-1252", clean.chars().map(|c| c as u8).collect()),
        ("xlsx", workbook(clean)),
    ];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain(encoded).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_fit() {
    let folder = Folder::new();
    folder.write("clean", clean());
    for response in RESPONSES {
        let expected = folder.json(&fit("clean", response));
        for (name, bytes) in variants(&clean()) {
            folder.write(name, bytes);
            let found = folder.json(&fit(name, response));
            for part in ["rows", "events", "dropped_rows", "cuts", "coefficients"] {
                assert_eq!(found[part], expected[part], "{part} of {name} under {response}");
            }
        }
        let mut piped = folder.command(&fit("-", response));
        let output = piped.stdin(File::open(folder.path("clean")).unwrap()).output().unwrap();
        assert_eq!(expect(0, output, response).0, folder.text(&fit("clean", response)));
    }
}

#[test]
fn faults_are_refused_with_their_cause() {
    let (folder, clean) = (Folder::new(), clean());
    let with_row = |row: &str| format!("{clean}{row}\n");
    let faults = [
        (with_row("0,1,1,2,oops,traité,1"), &RESPONSES[..], "line 62, column `x`: \"oops\""),
        (with_row("0,-1,-1,2,0.5,traité,1"), &RESPONSES[..], "--drop-invalid"),
        (with_row("0,2020-01-05,2020-01-05,2,0.5,traité,1"), &RESPONSES[..], "date"),
        (clean.replace(",x,", ",xx,"), &RESPONSES[..], "`xx`"),
        (clean.replace("témoin", "traité"), &RESPONSES[..], "arm"),
        (clean.replacen("témoin", "AA", 9).replace("témoin", "Aa"), &RESPONSES[..], "factor("),
        (clean.replace(",1\n", ",2\n").replace(",0\n", ",1\n"), &RESPONSES[..2], "event == 2"),
        (clean.replace(",1\n", ",0\n"), &RESPONSES[..2], "no events"),
        (clean.replace(",,", ",999,"), &RESPONSES[2..], "--no-event"),
        (String::new(), &RESPONSES[..], "faulty.csv"),
    ];
    for (text, responses, cause) in faults {
        folder.write("faulty.csv", text);
        responses.iter().for_each(|response| folder.refuses(&fit("faulty.csv", response), cause));
    }
}

#[test]
fn options_settle_what_the_messages_ask() {
    let (folder, clean) = (Folder::new(), clean());
    folder.write("clean.csv", &clean);
    let extra = "0,-1,-1,2,0.5,traité,1\n0,1,1,2,-99,traité,1\n";
    folder.write("coded.csv", clean.replace(",,", ",999,") + extra);
    let settled = fit("coded.csv", RESPONSES[2]) + " --no-event 999 --drop-invalid --missing -99";
    let found = folder.json(&settled);
    assert_eq!(found["coefficients"], folder.json(&fit("clean.csv", RESPONSES[2]))["coefficients"]);
    assert_eq!(found["dropped_rows"], 2);
    let notes = folder.ending(0, &settled).1;
    assert!(notes.contains("line 62") && notes.contains("line 63"), "{notes}");
}
