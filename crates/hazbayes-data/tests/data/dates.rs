//! Dates in text. Expected counts of days are from a calendar.

use hazbayes_data::{DateOrder, Expression, InputError, Table};

use crate::support::{refused, table};

fn days(data: &Table) -> Result<Vec<f64>, InputError> {
    Expression::parse("x - '2020-01-01'")?.evaluate(data)
}

fn column(cells: &str) -> Table {
    table(&format!("x\n{}", cells.replace(';', "\n")))
}

#[test]
fn spellings_of_a_date_agree() {
    for cells in [
        "2020-03-04;2020-12-31",
        "2020/3/4;2020/12/31",
        "04/03/2020;31/12/2020",
        "3/4/2020;12/31/2020",
        "3/4/20;12/31/20",
        "4.3.2020;31.12.2020",
        "04MAR2020;31dec2020",
        "4-Mar-20;31-Dec-20",
        "March 4, 2020;Dec 31, 2020",
        "4 March 2020;31 December 2020",
        "2020-03-04 00:00:00;2020-12-31T00:00:00.000Z",
        "2020-03-04T01:00:00+01:00;2020-12-30 19:00:00-05",
        "3/4/2020 12:00:00 AM;12/31/2020 0:00",
        "04MAR2020:00:00:00;31DEC2020:00:00:00",
    ] {
        assert_eq!(days(&column(cells)), Ok(vec![63.0, 365.0]), "{cells}");
    }
    assert_eq!(days(&column("2020-01-02 06:00;2020-01-02 6:00 PM")), Ok(vec![1.25, 1.75]));
    let packed = column("20200304;20201231;20200101;20200201;20191231");
    assert_eq!(days(&packed), Ok(vec![63.0, 365.0, 0.0, 31.0, -1.0]));
}

#[test]
fn an_ambiguous_date_needs_its_order() {
    let data = column("01/01/2020;03/04/2020");
    refused(
        days(&data),
        &["row 2", "--dates dmy to read it as 2020-04-03", "mdy to read it as 2020-03-04"],
    );
    assert_eq!(days(&data.clone().with_date_order(DateOrder::DayMonthYear)), Ok(vec![0.0, 93.0]));
    assert_eq!(days(&data.with_date_order(DateOrder::MonthDayYear)), Ok(vec![0.0, 63.0]));
    refused(days(&column("20-03-04;20-12-31")), &["--dates ymd", "--dates dmy"]);
}

#[test]
fn faulty_dates_are_named() {
    refused(days(&column("31/01/2020;13/02/2020;02/14/2020")), &["row 3", "\"02/14/2020\""]);
    refused(days(&column("2020-01-31;2021-02-29")), &["row 2", "not a date"]);
    refused(days(&column("2020-01-31;2020-02-01;unknown")), &["row 3", "--missing"]);
    refused(days(&column("--;--;--;2020-01-31")), &["row 1", "\"--\"", "--missing"]);
    refused(days(&column("1/31/99;1/31/52")), &["row 2", "century"]);
    for placeholder in ["9999-12-31", "1900-01-01", "1899-12-30"] {
        let data = column(&format!("2020-01-31;{placeholder}"));
        refused(days(&data), &["row 2", "no date", "--missing"]);
        assert!(days(&data.with_missing(&[placeholder.into()])).unwrap()[1].is_nan());
    }
}
