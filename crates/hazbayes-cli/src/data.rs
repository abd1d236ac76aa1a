//! `hazbayes data`.

use hazbayes::{Error, Example, example, examples};

use crate::{Status, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The data set; without a name, they are listed with their sources
    name: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let text = match &arguments.name {
        None => examples().iter().map(describe).collect::<Vec<_>>().join("\n"),
        Some(name) => example(name).map(|found| found.csv.to_owned()).ok_or_else(|| {
            let known: Vec<&str> = examples().iter().map(|example| example.name).collect();
            Error::Invalid(format!("there is no data set `{name}`; choose {}", known.join(" or ")))
        })?,
    };
    terminal::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Done)
}

fn describe(Example { name, description, credit, formula, .. }: &Example) -> String {
    format!("{name}\n  {description}\n  Source: {credit}\n  Try: --formula '{formula}'\n")
}
