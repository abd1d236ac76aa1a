//! Reading a folder of Parquet parts, as Spark, Arrow and DuckDB write them.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::read::{Format, Request};
use crate::{Column, InputError, Table};

const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(in crate::read) fn read_folder(folder: &Path, request: &Request) -> Result<Table, InputError> {
    if ["_delta_log", ".hoodie"].iter().any(|log| folder.join(log).exists()) {
        let problem = "this is a Delta or Hudi table, whose folder keeps deleted rows too. \
                       Export it as plain Parquet";
        return Err(request.error(problem));
    }
    let mut whole: Option<Table> = None;
    for path in parts(folder, request)? {
        let part = read_part(&path, path.strip_prefix(folder).unwrap_or(&path), request)?;
        match &mut whole {
            Some(whole) => whole.append(part)?,
            None => whole = Some(part.named(request.source)),
        }
    }
    whole.ok_or_else(|| request.error("this is a folder with no Parquet files. Name a file in it"))
}

/// Every file but the bookkeeping, whose names start with `_` or `.`.
fn parts(folder: &Path, request: &Request) -> Result<Vec<PathBuf>, InputError> {
    let is_data = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['_', '.'])
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries: Result<Vec<DirEntry>, _> = entries.filter_entry(is_data).collect();
    let entries = entries.map_err(|error| request.unreadable(error.into()))?;
    let paths =
        entries.into_iter().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
    let is_part = |path: &PathBuf| {
        path.extension().is_none_or(|end| end == "parquet" || end == "parq" || end == "pq")
    };
    Ok(paths.filter(is_part).collect())
}

/// One part, with a column for each folder above it that is named like `site=north`.
fn read_part(path: &Path, relative: &Path, request: &Request) -> Result<Table, InputError> {
    let folders = relative.parent().into_iter().flatten().filter_map(|name| name.to_str());
    let partitions: Vec<(&str, &str)> = folders.filter_map(|name| name.split_once('=')).collect();
    let is_stored = |column: &&str| partitions.iter().all(|(name, _)| name != column);
    let columns: Vec<&str> = request.columns.iter().copied().filter(is_stored).collect();
    let request = Request { source: &path.display().to_string(), columns: &columns, ..*request };

    let bytes = std::fs::read(path).map_err(|error| request.unreadable(error))?;
    if Format::of(&bytes) != Format::Parquet {
        return Err(request.error("this is not a Parquet file. Move it out of the folder"));
    }
    partitions.into_iter().try_fold(request.read_unpacked(&bytes)?, |table, (name, value)| {
        let value = percent_decode_str(if value == NULL_PARTITION { "" } else { value });
        let column = Column::text(std::iter::repeat_n(value.decode_utf8_lossy(), table.rows()));
        table.with_column(name, column)
    })
}
