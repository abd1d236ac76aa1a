//! The types that Parquet lacks, from the Arrow schema that pandas, polars and R store beside them.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{Field, Message, MessageHeader, MessageRef, TimeUnit, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hint {
    Categorical,
    Duration { ticks_per_second: f64 },
}

pub(super) fn read(metadata: &FileMetaData) -> HashMap<String, Hint> {
    let fields = fields(metadata).unwrap_or_default();
    fields.into_iter().filter_map(|field| Some((field.name.clone()?, hint(&field)?))).collect()
}

fn fields(metadata: &FileMetaData) -> Option<Vec<Field>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // The message follows its length, and since Arrow 0.15 a marker before that.
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    match Message::try_from(MessageRef::read_as_root(message).ok()?).ok()?.header? {
        MessageHeader::Schema(schema) => schema.fields,
        _ => None,
    }
}

fn hint(field: &Field) -> Option<Hint> {
    if let Some(Type::Duration(duration)) = &field.type_ {
        let ticks_per_second = match duration.unit {
            TimeUnit::Second => 1.0,
            TimeUnit::Millisecond => 1e3,
            TimeUnit::Microsecond => 1e6,
            TimeUnit::Nanosecond => 1e9,
        };
        return Some(Hint::Duration { ticks_per_second });
    }
    // Only an Enum's levels have an order that the user of polars chose.
    let mut keys = field.custom_metadata.iter().flatten().filter_map(|entry| entry.key.as_ref());
    let is_unordered = keys.any(|key| key.starts_with("_PL_CATEGORICAL"));
    (field.dictionary.is_some() && !is_unordered).then_some(Hint::Categorical)
}
