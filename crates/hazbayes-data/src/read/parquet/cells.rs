//! One column of a Parquet file, as the type that its writer meant.

use std::borrow::Cow;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::page::Page;
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescriptor;

use super::hints::Hint;
use super::{Fault, File};
use crate::table::{Cells, Levels, SECONDS_PER_DAY, Text, widen};
use crate::{Column, Reading};

const BATCH_ROWS: usize = 8192;

pub(super) fn read(
    file: &File,
    name: &str,
    hint: Option<Hint>,
    readings: &mut Vec<Reading>,
) -> Result<Column, Fault> {
    let leaves = file.metadata().file_metadata().schema_descr().columns();
    let is_flat =
        |leaf: &ColumnDescriptor| leaf.path().parts() == [name] && leaf.max_rep_level() == 0;
    let index = leaves.iter().position(|leaf| is_flat(leaf));
    let index = index.ok_or(Fault::Unusable("is nested. Flatten it"))?;
    let leaf = Leaf { file, index, descriptor: &leaves[index] };
    let column = leaf.column(hint)?;
    let mut levels = match (hint, &column.0) {
        (Some(Hint::Categorical), Cells::Text(text)) => Levels::of_text(text),
        (Some(Hint::Categorical), Cells::Numeric(numbers)) => {
            readings.push(Reading::SortedLevels { name: name.to_owned() });
            return Ok(Levels::of_numbers(numbers).into_column());
        }
        _ => return Ok(column),
    };
    levels.order_as(&leaf.dictionary()?);
    Ok(levels.into_column())
}

struct Leaf<'a> {
    file: &'a File,
    index: usize,
    descriptor: &'a ColumnDescriptor,
}

impl Leaf<'_> {
    fn column(&self, hint: Option<Hint>) -> Result<Column, Fault> {
        let (logical, converted) =
            (self.descriptor.logical_type_ref(), self.descriptor.converted_type());
        let scale = 10f64.powi(self.descriptor.type_scale());
        let decimal = |bytes: &[u8]| {
            let sign = if bytes.first().is_some_and(|byte| *byte >= 0x80) { -1 } else { 0 };
            bytes.iter().fold(sign, |sum: i128, &byte| sum << 8 | i128::from(byte))
        };
        let is_decimal = converted == ConvertedType::DECIMAL;
        let is_unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let integers = match self.descriptor.physical_type() {
            Type::BOOLEAN => return Ok(Column::logical(self.cells::<BoolType, _>(|x| *x)?)),
            Type::FLOAT => return Ok(Column::numeric(self.numbers::<FloatType>(|x| widen(*x))?)),
            Type::DOUBLE => return Ok(Column::numeric(self.numbers::<DoubleType>(|x| *x)?)),
            Type::INT96 => {
                let days =
                    self.numbers::<Int96Type>(|x| x.to_millis() as f64 / (1e3 * SECONDS_PER_DAY));
                return days.map(Column::dates);
            }
            Type::INT32 if is_unsigned => self.cells::<Int32Type, _>(|x| i128::from(*x as u32))?,
            Type::INT64 if is_unsigned => self.cells::<Int64Type, _>(|x| i128::from(*x as u64))?,
            Type::INT32 => self.cells::<Int32Type, _>(|x| i128::from(*x))?,
            Type::INT64 => self.cells::<Int64Type, _>(|x| i128::from(*x))?,
            Type::BYTE_ARRAY if is_decimal => {
                self.cells::<ByteArrayType, _>(|x| decimal(x.data()))?
            }
            Type::BYTE_ARRAY => return self.text::<ByteArrayType>(|x| x.data()),
            Type::FIXED_LEN_BYTE_ARRAY if is_decimal => {
                self.cells::<FixedLenByteArrayType, _>(|x| decimal(x.data()))?
            }
            Type::FIXED_LEN_BYTE_ARRAY if converted == ConvertedType::INTERVAL => {
                return self.intervals();
            }
            Type::FIXED_LEN_BYTE_ARRAY if logical == Some(&LogicalType::Float16) => {
                return Err(Fault::Unusable("holds half-precision numbers. Save them as doubles"));
            }
            Type::FIXED_LEN_BYTE_ARRAY => return self.text::<FixedLenByteArrayType>(|x| x.data()),
        };

        let divided =
            |by: f64| integers.iter().map(|x| x.map_or(f64::NAN, |x| x as f64 / by)).collect();
        let days = |ticks_per_second: f64| divided(ticks_per_second * SECONDS_PER_DAY);
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1e3,
            TimeUnit::MICROS => 1e6,
            TimeUnit::NANOS => 1e9,
        };
        Ok(match (hint, logical, converted) {
            (Some(Hint::Duration { ticks_per_second }), ..) => {
                Column::durations(days(ticks_per_second))
            }
            (_, Some(LogicalType::Timestamp(kind)), _) => Column::dates(days(ticks(&kind.unit))),
            (_, Some(LogicalType::Time(kind)), _) => Column::durations(days(ticks(&kind.unit))),
            (.., ConvertedType::DATE) => Column::dates(divided(1.0)),
            (.., ConvertedType::TIMESTAMP_MILLIS) => Column::dates(days(1e3)),
            (.., ConvertedType::TIMESTAMP_MICROS) => Column::dates(days(1e6)),
            (.., ConvertedType::TIME_MILLIS) => Column::durations(days(1e3)),
            (.., ConvertedType::TIME_MICROS) => Column::durations(days(1e6)),
            _ if is_decimal && scale > 1.0 => Column::numeric(divided(scale)),
            // As text, a long id keeps every digit.
            _ if integers
                .iter()
                .flatten()
                .any(|x| x.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS) =>
            {
                Column::text(integers.iter().map(|x| x.map(|x| x.to_string()).unwrap_or_default()))
            }
            _ => Column::numeric(divided(1.0)),
        })
    }

    /// Calls `visit` on each row's value, or on `None` for a null.
    fn each<T: DataType>(&self, mut visit: impl FnMut(Option<&T::T>)) -> Result<(), Fault> {
        let (mut presence, mut values) = (Vec::new(), Vec::new());
        for group in 0..self.file.num_row_groups() {
            let reader = self.file.get_row_group(group)?.get_column_reader(self.index)?;
            let mut reader = get_typed_column_reader::<T>(reader);
            while let (rows @ 1.., ..) =
                reader.read_records(BATCH_ROWS, Some(&mut presence), None, &mut values)?
            {
                let mut present = values.iter();
                // A required column has no levels of presence.
                (0..rows).for_each(|row| {
                    visit(if presence.get(row) == Some(&0) { None } else { present.next() })
                });
                presence.clear();
                values.clear();
            }
        }
        Ok(())
    }

    fn cells<T: DataType, U>(&self, convert: impl Fn(&T::T) -> U) -> Result<Vec<Option<U>>, Fault> {
        let mut cells = Vec::new();
        self.each::<T>(|value| cells.push(value.map(&convert))).map(|()| cells)
    }

    fn numbers<T: DataType>(&self, convert: impl Fn(&T::T) -> f64) -> Result<Vec<f64>, Fault> {
        let mut numbers = Vec::new();
        self.each::<T>(|value| numbers.push(value.map_or(f64::NAN, &convert))).map(|()| numbers)
    }

    fn text<T: DataType>(&self, bytes: impl Fn(&T::T) -> &[u8]) -> Result<Column, Fault> {
        let mut text = Text::default();
        self.each::<T>(|value| text.push(&spelt(value.map(&bytes).unwrap_or_default())))?;
        Ok(Column(Cells::Text(text)))
    }

    /// An INTERVAL is a count of months, of days and of milliseconds.
    fn intervals(&self) -> Result<Column, Fault> {
        let parts = self.cells::<FixedLenByteArrayType, _>(|x| {
            let words = x.data().as_chunks().0;
            [0, 1, 2].map(|part| f64::from(u32::from_le_bytes(words[part])))
        })?;
        if parts.iter().flatten().any(|[months, ..]| *months != 0.0) {
            return Err(Fault::Unusable(
                "counts months, whose lengths differ. Save it as a number of days",
            ));
        }
        let days =
            |[_, days, milliseconds]: [f64; 3]| days + milliseconds / (1e3 * SECONDS_PER_DAY);
        Ok(Column::durations(parts.into_iter().map(|parts| parts.map_or(f64::NAN, days)).collect()))
    }

    /// The labels in the first dictionary page, where Arrow keeps a categorical's order.
    fn dictionary(&self) -> Result<Vec<String>, Fault> {
        let mut labels = Vec::new();
        if self.file.num_row_groups() > 0 && self.descriptor.physical_type() == Type::BYTE_ARRAY {
            let mut pages = self.file.get_row_group(0)?.get_column_page_reader(self.index)?;
            if let Some(Page::DictionaryPage { buf, .. }) = pages.get_next_page()? {
                let mut rest = &buf[..];
                while let Some((length, after)) = rest.split_first_chunk()
                    && let Some((label, after)) =
                        after.split_at_checked(u32::from_le_bytes(*length) as usize)
                {
                    labels.push(spelt(label).trim().to_owned());
                    rest = after;
                }
            }
        }
        Ok(labels)
    }
}

/// Bytes that are not text are escaped, so that ids that differ in them stay apart.
fn spelt(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string().into(), Cow::from)
}
