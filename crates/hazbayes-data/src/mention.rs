//! Options as messages name them, in the spelling of the interface that the user sees.

use std::fmt;
use std::sync::{PoisonError, RwLock};

static CURRENT: RwLock<Interface> = RwLock::new(Interface::Command);

/// Whose spelling of options errors and notes use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interface {
    /// `--no-event 999`, which is the default.
    Command,
    /// `no_event = 999`.
    R,
    /// `no_event=999`.
    Python,
}

impl Interface {
    /// Makes this the spelling of the whole process, as one would set a locale. Returns the one before.
    pub fn adopt(self) -> Self {
        std::mem::replace(&mut CURRENT.write().unwrap_or_else(PoisonError::into_inner), self)
    }

    fn current() -> Self {
        *CURRENT.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An option within a message, by the command's name for it. It displays as the [`Interface`] spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mention<'a> {
    /// The option itself.
    Name(&'a str),
    /// The option, turned on.
    Flag(&'a str),
    /// The option with a number.
    Number(&'a str, f64),
    /// The option with some text.
    Text(&'a str, &'a str),
    /// `subset`, with a condition.
    Subset(&'a str),
    /// The advice to mark a cell as missing.
    Missing,
}

pub(crate) const MISSING: Mention = Mention::Missing;

impl Mention<'_> {
    fn spelt(self, interface: Interface) -> String {
        use Interface::{Command, Python, R};
        let name = |name: &str| match interface {
            Command => format!("--{name}"),
            Python if name == "from" => "from_".into(),
            _ => name.replace('-', "_"),
        };
        let with = |option: &str, value: &str| match interface {
            Command => format!("{} {value}", name(option)),
            R => format!("{} = {value}", name(option)),
            Python => format!("{}={value}", name(option)),
        };
        let is_word = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
        match (self, interface) {
            (Self::Name(option) | Self::Flag(option), Command) => name(option),
            (Self::Name(option), _) => format!("`{}`", name(option)),
            (Self::Flag(option), _) => with(option, if interface == R { "TRUE" } else { "True" }),
            (Self::Number(option, number), _) => with(option, &number.to_string()),
            (Self::Text(option, text), Command) if is_word(text) => with(option, text),
            (Self::Text(option, text), Command) => {
                with(option, &format!("'{}'", text.replace('\'', r"'\''")))
            }
            (Self::Text(option, text), _) => with(option, &format!("{text:?}")),
            (Self::Subset(condition), R) => with("subset", condition),
            (Self::Subset(condition), _) => Self::Text("subset", condition).spelt(interface),
            (Self::Missing, Command) => "name it with --missing".into(),
            (Self::Missing, R) => "make it NA".into(),
            (Self::Missing, Python) => "make it None".into(),
        }
    }
}

impl fmt::Display for Mention<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelt(Interface::current()))
    }
}

/// What is wrong with a cell that each value of a file's `option` would read differently. A data frame
/// has no such options.
pub(crate) fn ambiguous<'a>(
    option: &str,
    cell: &str,
    readings: impl Iterator<Item = (&'a str, impl fmt::Display)>,
) -> String {
    if Interface::current() != Interface::Command {
        let readings: Vec<String> = readings.map(|(_, reading)| reading.to_string()).collect();
        return format!(
            "is ambiguous: it may be {}. Convert the column first",
            readings.join(" or ")
        );
    }
    let subjects = [cell].into_iter().chain(std::iter::repeat("it"));
    let choices = readings.zip(subjects).map(|((value, reading), subject)| {
        format!("{} to read {subject} as {reading}", Mention::Text(option, value))
    });
    format!("is ambiguous: pass {}", choices.collect::<Vec<_>>().join(", or "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_interface_has_its_own_spelling() {
        let cases = [
            (Mention::Name("from"), ["--from", "`from`", "`from_`"]),
            (
                Mention::Flag("drop-invalid"),
                ["--drop-invalid", "drop_invalid = TRUE", "drop_invalid=True"],
            ),
            (
                Mention::Number("no-event", 999.0),
                ["--no-event 999", "no_event = 999", "no_event=999"],
            ),
            (Mention::Text("id", "a b"), ["--id 'a b'", "id = \"a b\"", "id=\"a b\""]),
            (Mention::Subset("!x"), ["--subset '!x'", "subset = !x", "subset=\"!x\""]),
        ];
        for (mention, expected) in cases {
            let found =
                [Interface::Command, Interface::R, Interface::Python].map(|own| mention.spelt(own));
            assert_eq!(found, expected);
        }
    }
}
