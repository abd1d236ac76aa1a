//! Options by name, so that the command and the bindings share names, help and parsing.

use serde_json::Value;

use crate::Error;

/// One named option of `T`.
pub struct Setting<T> {
    /// The name, in lower case with hyphens.
    pub name: &'static str,
    /// What the value looks like, as in `N` or `A,B,...`; empty for a switch.
    pub value: &'static str,
    /// The topic under which help lists it.
    pub topic: &'static str,
    /// What it does.
    pub help: &'static str,
    pub(crate) apply: fn(&mut T, &str) -> Result<(), String>,
}

impl<T> Setting<T> {
    /// Whether it is either on or off. Its values are `true` and `false`.
    pub fn is_switch(&self) -> bool {
        self.value.is_empty()
    }

    /// Whether giving it again adds to it.
    pub fn repeats(&self) -> bool {
        self.takes_pairs() || self.value.ends_with(" ...")
    }

    /// Whether each value is a name, `=` and more.
    pub fn takes_pairs(&self) -> bool {
        self.value.contains('=')
    }
}

/// Options that can be filled in from plain text and numbers.
///
/// ```
/// use hazbayes::{FitOptions, Settings};
///
/// let by_name = FitOptions::default().with("gamma", 0.5)?.with("coef-prior", "normal(0, 10)")?;
/// let from_json = FitOptions::from_json(r#"{"gamma": 0.5, "coef_prior": "normal(0, 10)"}"#)?;
/// assert_eq!(by_name, from_json);
/// # Ok::<(), hazbayes::Error>(())
/// ```
pub trait Settings: Default + 'static {
    /// Every option.
    const ALL: &'static [Setting<Self>];

    /// Sets one option from its text. In its name, `_` and `.` may stand for `-`.
    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let wanted = name.replace(['_', '.'], "-");
        let Some(setting) = Self::ALL.iter().find(|setting| setting.name == wanted) else {
            let names: Vec<&str> = Self::ALL.iter().map(|setting| setting.name).collect();
            return Err(Error::invalid(format!(
                "there is no option `{name}`; the options are {}",
                names.join(", ")
            )));
        };
        (setting.apply)(self, value)
            .map_err(|reason| Error::invalid(format!("`{name}` cannot be '{value}': {reason}")))
    }

    /// These options with one more [set](Self::set).
    fn with(mut self, name: &str, value: impl ToString) -> Result<Self, Error> {
        self.set(name, &value.to_string())?;
        Ok(self)
    }

    /// Reads a JSON object of names and values. A null leaves the default, an array is a list, and
    /// an object gives the `NAME=VALUE` pairs of an option that repeats.
    fn from_json(json: &str) -> Result<Self, Error> {
        let given: serde_json::Map<String, Value> =
            serde_json::from_str(json).map_err(|error| {
                Error::invalid(format!("the options are not a JSON object: {error}"))
            })?;
        let mut options = Self::default();
        for (name, value) in given {
            let is_named = |setting: &&Setting<Self>| setting.name == name.replace(['_', '.'], "-");
            let repeats = Self::ALL.iter().find(is_named).is_some_and(Setting::repeats);
            let texts = match &value {
                Value::Null => Vec::new(),
                Value::Object(pairs) => spelt(pairs, ": "),
                Value::Array(items) if repeats => items.iter().map(text).collect(),
                _ => vec![text(&value)],
            };
            texts.iter().try_for_each(|text| options.set(&name, text))?;
        }
        Ok(options)
    }
}

/// Implements [`Settings`] from a table of topics, each with rows of a name, a value, help, and a
/// statement that applies the text to the options.
macro_rules! settings {
    ($type:ty, |$options:ident, $text:ident| $($topic:literal {
        $($name:literal $value:literal $help:literal => $apply:expr;)*
    })*) => {
        impl $crate::Settings for $type {
            const ALL: &'static [$crate::Setting<Self>] = &[$($($crate::Setting {
                name: $name,
                value: $value,
                topic: $topic,
                help: $help,
                apply: |$options, $text| {
                    $apply;
                    Ok(())
                },
            },)*)*];
        }
    };
}
pub(crate) use settings;

/// `NAME=VALUE` for each pair. The pairs of an object within follow its name and `joint`.
fn spelt(pairs: &serde_json::Map<String, Value>, joint: &str) -> Vec<String> {
    let spell = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) => {
            spelt(inner, "=").iter().map(|pair| format!("{key}{joint}{pair}")).collect()
        }
        _ => vec![format!("{key}={}", text(value))],
    };
    pairs.iter().flat_map(spell).collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        // R has only doubles, so its 4 may arrive as 4.0.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or(f64::NAN).to_string(),
        other => other.to_string(),
    }
}
