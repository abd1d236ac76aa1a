//! Predictions for subjects who have several rows, and their draws.

use serde_json::Value;

use crate::support::{Folder, assert_within, cohort, csv, items, number};

const HEART: &str =
    "fit heart.csv --formula 'Surv(start, stop, event) ~ age + transplant' --id id --out a.fit";

fn means(predictions: &Value) -> Vec<f64> {
    items(&predictions["predictions"]).iter().map(|p| number(&p["mean"])).collect()
}

/// The columns of a draws file, after those that give each draw's place.
fn columns(text: &str) -> Vec<Vec<f64>> {
    let numbers = |line: &str| line.split(',').skip(3).map(|cell| cell.parse().unwrap()).collect();
    let rows: Vec<Vec<f64>> = text.lines().skip(1).map(numbers).collect();
    (0..rows[0].len()).map(|j| rows.iter().map(|row| row[j]).collect()).collect()
}

#[test]
fn standardising_the_fitted_file_averages_over_its_subjects() {
    let (folder, subjects) = (Folder::new(), cohort(200));
    let mut rows = vec!["900,0,1,1,,1".to_owned(), "901,0,1,1,-99,1".into(), "902,0,,1,9,1".into()];
    for (id, s) in subjects.iter().enumerate() {
        // The treated have more rows and less weight, and later rows come first.
        let (parts, weight) = if s.arm == 1 { (4, 1) } else { (1, 3) };
        let time = |part: u8| s.entry + (s.exit - s.entry) * f64::from(part) / f64::from(parts);
        for part in (0..parts).rev() {
            let event = s.event * u8::from(part + 1 == parts);
            rows.push(format!("{id},{},{},{event},{},{weight}", time(part), time(part + 1), s.arm));
        }
    }
    folder.write("a.csv", csv("id,start,stop,event,arm,n", rows));
    folder.text(
        "fit a.csv --formula 'Surv(start, stop, event) ~ arm' --id id --weights n --missing=-99 \
         --out a.fit",
    );
    let predict = |options: &str| folder.json(&format!("predict a.fit --times 1 {options}"));
    let [control, treated] = [0, 1].map(|arm| means(&predict(&format!("--set arm={arm}")))[0]);
    for id in ["", "--id id"] {
        let average = predict(&format!("--data a.csv --standardise {id}"));
        assert_within(means(&average)[0], 0.75 * control + 0.25 * treated, 1e-12);
        assert!(average["title"].to_string().contains("over 200 subjects"));
        assert!(average["notes"].to_string().contains("2 rows where `arm` is missing"));
    }
    folder.write("new.csv", "arm,site\n0,a\n-99,a\nNA,a\n1,a\n");
    let average = means(&predict("--data new.csv --standardise"))[0];
    assert_within(average, control.midpoint(treated), 1e-12);
    folder.refuses("predict a.fit --data new.csv", "no value for `arm`");
}

#[test]
fn survival_along_a_path_is_the_product_of_its_stretches_in_every_draw() {
    let folder = Folder::new();
    folder.text(HEART);
    folder.write("new.csv", "id,start,age,transplant\nb,50,5,1\na,0,0,0\nb,0,5,0\n");
    let draws = |options: &str| {
        let found = folder.json(&format!("predict a.fit {options} --draws-csv d.csv"));
        (found, columns(&folder.read("d.csv")))
    };
    let (found, paths) = draws("--data new.csv --id id --times 300 --level 0.5");
    assert!(folder.read("d.csv").starts_with(".chain,.iteration,.draw,\"survival[3,300]\","));
    assert_eq!(found["subjects"][0]["id"], "b");
    let (_, before) = draws("--set age=5 --set transplant=0 --times 50");
    let (_, after) = draws("--set age=5 --set transplant=1 --given 50 --times 300");
    assert_eq!((paths.len(), paths[0].len() as f64), (2, number(&found["draws"])));
    for (draw, &along) in paths[0].iter().enumerate() {
        assert_within(along, before[0][draw] * after[0][draw], 1e-12);
    }
    let (first, count) = (&found["predictions"][0], paths[0].len() as f64);
    assert_within(paths[0].iter().sum::<f64>() / count, number(&first["mean"]), 1e-12);
    let below = paths[0].iter().filter(|&&draw| draw < number(&first["lower"])).count();
    assert_within(below as f64 / count, 0.25, 0.01);

    assert!(folder.ending(0, "predict a.fit --data new.csv").1.contains("share an `id`"));
    folder.refuses("predict a.fit --data new.csv --draws-csv new.csv", "overwrite the input");
    folder.write("new.csv", "id,start,age,transplant\nb,0,5,1\nb,0,5,0\n");
    folder.refuses("predict a.fit --data new.csv --id id", "line 3: a second row");
}
