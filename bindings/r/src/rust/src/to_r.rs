//! Rust values as R vectors and lists.

use savvy::{OwnedListSexp, OwnedRawSexp, OwnedRealSexp, OwnedStringSexp, Sexp};
use serde::Serialize;
use serde_json::Value;

/// Objects become named lists, and arrays of text or numbers become vectors. A number that is not
/// finite becomes `NULL`, or `NaN` within a vector.
pub fn value(from: &impl Serialize) -> savvy::Result<Sexp> {
    convert(&serde_json::to_value(from)?)
}

fn convert(value: &Value) -> savvy::Result<Sexp> {
    let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
    match value {
        Value::Null => ().try_into(),
        Value::Bool(truth) => (*truth).try_into(),
        Value::Number(_) => number(value).try_into(),
        Value::String(text) => text.as_str().try_into(),
        Value::Array(items) if items.iter().all(|item| item.is_number() || item.is_null()) => {
            numbers(items.iter().map(number))
        }
        Value::Array(items) if items.iter().all(Value::is_string) => {
            OwnedStringSexp::try_from_iter(items.iter().filter_map(Value::as_str))?.into()
        }
        Value::Array(items) => list(items.iter().map(|item| ("", convert(item)))),
        Value::Object(fields) => list(fields.iter().map(|(name, field)| (name, convert(field)))),
    }
}

pub fn numbers(values: impl IntoIterator<Item = f64>) -> savvy::Result<Sexp> {
    OwnedRealSexp::try_from_slice(Vec::from_iter(values))?.into()
}

pub fn bytes(values: &[u8]) -> savvy::Result<Sexp> {
    OwnedRawSexp::try_from_slice(values)?.into()
}

/// `items` must make each value only when asked: nothing protects it from R's garbage collector
/// until it is in the list.
pub fn list(
    items: impl ExactSizeIterator<Item = (impl AsRef<str>, savvy::Result<Sexp>)>,
) -> savvy::Result<Sexp> {
    let mut list = OwnedListSexp::new(items.len(), true)?;
    for (index, (name, item)) in items.enumerate() {
        list.set_value(index, item?)?;
        list.set_name(index, name.as_ref())?;
    }
    list.into()
}

/// A [`list`] with these names and values.
macro_rules! named_list {
    ($($name:ident = $value:expr),* $(,)?) => {{
        let makers: &[(&str, &dyn Fn() -> savvy::Result<savvy::Sexp>)] =
            &[$((stringify!($name), &|| $value)),*];
        $crate::to_r::list(makers.iter().map(|(name, make)| (name, make())))
    }};
}
pub(crate) use named_list;
