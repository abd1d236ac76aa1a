//! A study kept in a folder, so that it can be resumed and shared between machines.
//!
//! Each shard has a file of JSON lines: a header, and then each replication as it finishes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Mutex;

use hazbayes::{Error, Monitor, Output, Results};
use serde::{Deserialize, Serialize};

use crate::study::{Job, Replication};
use crate::{Design, MAX_FITS, Study, StudyResults, require};

/// Version 1 has the same lines, from fits under the defaults of hazbayes 0.1.0.
const FORMAT_VERSION: u32 = 2;
/// Longer lists in messages are cut short.
const MOST_NAMED: usize = 20;

/// One of several equal parts of a study, written `I/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole study.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    fn holds(self, job: &Job) -> bool {
        (job.replication - 1) % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let valid =
            numbers.filter(|&(index, count)| (1..=count).contains(&index) && count <= MAX_FITS);
        valid
            .map(|(index, count)| Self { index, count })
            .ok_or("expected I/N with I from 1 to N, such as 3/20".into())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    hazbayes_study: u32,
    shard: Shard,
    design: serde_json::Value,
}

impl Study {
    fn header(&self, shard: Shard) -> Header {
        let design =
            serde_json::to_value(self.simulator.design()).expect("a design has only text keys");
        Header { hazbayes_study: FORMAT_VERSION, shard, design }
    }

    /// Runs whatever of a shard is not yet in `folder`, saving each replication as it finishes.
    /// Returns how many it ran.
    pub fn run_shard(
        &self,
        folder: &Path,
        shard: Shard,
        monitor: &dyn Monitor,
    ) -> Result<usize, Error> {
        let path = folder.join(format!("shard-{}-of-{}.jsonl", shard.index, shard.count));
        if !path.exists() {
            refuse_older_shards(folder)?;
        }
        // Windows cannot shorten a file that was opened for appending.
        let open =
            || File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = fs::create_dir_all(folder)
            .and_then(|()| open())
            .map_err(|error| unusable(&path, error))?;
        // Some cluster file systems cannot lock at all, which is no reason to refuse them.
        require(
            !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            format!("another process is already running shard {shard} in {}", folder.display()),
        )?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| unusable(&path, error))?;
        let kept = whole_lines(&bytes);
        let mut finished = BTreeSet::new();
        if !kept.is_empty() {
            let (found, replications) = self.read_shard(&path, kept)?;
            require(
                found == shard,
                format!("{} holds shard {found}, not {shard}", path.display()),
            )?;
            finished.extend(replications.iter().map(|replication| replication.job));
        }
        let jobs: Vec<Job> =
            self.jobs().filter(|job| shard.holds(job) && !finished.contains(job)).collect();
        if !jobs.is_empty() {
            refuse_older_shards(folder)?;
        }

        let failed = |source| Error::Write { path: path.clone(), source };
        file.set_len(kept.len() as u64).map_err(failed)?;
        file.seek(SeekFrom::End(0)).map_err(failed)?;
        if kept.is_empty() {
            append(&file, &self.header(shard)).map_err(failed)?;
        }
        let writer = Mutex::new(&file);
        let save = |replication| {
            append(&writer.lock().expect("writing does not panic"), &replication).map_err(failed)
        };
        self.work(&jobs, monitor, save)?;
        file.sync_all().map_err(failed)?;
        Ok(jobs.len())
    }

    /// Joins the shards in `folder`, and writes `results.json`, `results.md` and any `curves.svg`
    /// there. The result is the same however the study was split.
    pub fn merge(&self, folder: &Path) -> Result<StudyResults, Error> {
        let results = StudyResults::new(self, &self.gather(folder)?);
        let tables: Vec<String> =
            results.tables().iter().map(|table| table.to_markdown()).collect();
        let markdown = tables.join("\n") + "\nMonte Carlo standard errors are in brackets.\n";
        let svg = results.figure().map(|figure| ("curves.svg", figure.to_svg()));
        for (name, text) in
            [("results.json", results.to_json()), ("results.md", markdown)].into_iter().chain(svg)
        {
            Output::new(folder.join(name))?.write(|out| out.write_all(text.as_bytes()))?;
        }
        Ok(results)
    }

    fn gather(&self, folder: &Path) -> Result<Vec<Replication>, Error> {
        let paths = shard_files(folder).map_err(|error| unusable(folder, error))?;
        let (mut shards, mut found, mut problems) =
            (BTreeMap::<Shard, &Path>::new(), BTreeMap::new(), Vec::new());
        for path in &paths {
            let bytes = fs::read(path).map_err(|error| unusable(path, error))?;
            let (shard, replications) = match self.read_shard(path, whole_lines(&bytes)) {
                Ok(contents) => contents,
                Err(error) => {
                    problems.push(error.to_string());
                    continue;
                }
            };
            let clash =
                shards.iter().find(|(other, _)| **other == shard || other.count != shard.count);
            if let Some((other, other_path)) = clash {
                let what = if *other == shard {
                    "is repeated".into()
                } else {
                    format!("does not go with shard {other}")
                };
                problems.push(format!(
                    "shard {shard} in {} {what} in {}",
                    path.display(),
                    other_path.display()
                ));
                continue;
            }
            shards.insert(shard, path);
            found
                .extend(replications.into_iter().map(|replication| (replication.job, replication)));
        }
        let (older, current): (Vec<&Path>, Vec<&Path>) =
            shards.values().partition(|path| is_older(path));
        if let (Some(older), Some(current)) = (older.first(), current.first()) {
            problems.push(format!(
                "{} was run under the defaults of hazbayes 0.1.0, and {} was not",
                older.display(),
                current.display()
            ));
        }
        let count = shards.keys().next().map(|shard| shard.count);
        problems.extend(count.is_none().then(|| "there are no shards of this design".into()));
        let mut lacking = BTreeMap::<Shard, usize>::new();
        for (job, count) in
            self.jobs().filter(|job| !found.contains_key(job)).filter_map(|job| Some((job, count?)))
        {
            *lacking
                .entry(Shard { index: (job.replication - 1) % count + 1, count })
                .or_default() += 1;
        }
        problems.extend(lacking.into_iter().map(
            |(shard, left)| match shards.contains_key(&shard) {
                true => format!(
                    "shard {shard} is unfinished, with {left} data sets to go; run it again"
                ),
                false => format!("shard {shard} is missing"),
            },
        ));
        if problems.len() > MOST_NAMED {
            let more = problems.split_off(MOST_NAMED).len();
            problems.push(format!("and {more} more"));
        }
        require(
            problems.is_empty(),
            format!("cannot merge {}:\n  {}", folder.display(), problems.join("\n  ")),
        )?;
        Ok(self.jobs().filter_map(|job| found.remove(&job)).collect())
    }

    fn read_shard(&self, path: &Path, lines: &[u8]) -> Result<(Shard, Vec<Replication>), Error> {
        let mut lines = lines.split_inclusive(|&byte| byte == b'\n');
        let header: Header =
            serde_json::from_slice(lines.next().unwrap_or_default()).map_err(|_| {
                Error::Invalid(format!(
                    "{} does not start as a shard of a study does",
                    path.display()
                ))
            })?;
        let place = format!("shard {} in {}", header.shard, path.display());
        require(
            header.hazbayes_study <= FORMAT_VERSION,
            format!("{place} was written by a newer hazbayes"),
        )?;
        require(
            Design::deserialize(&header.design)
                .is_ok_and(|design| design == *self.simulator.design()),
            format!("{place} comes from a different design; use a new folder for a changed design"),
        )?;
        let replication = |(index, line)| {
            let read = serde_json::from_slice::<Replication>(line).ok();
            read.filter(|replication| replication.fits.len() == self.models.len()).ok_or_else(
                || {
                    Error::Invalid(format!(
                        "{place} is damaged at line {}; delete that line and run the shard again",
                        index + 2
                    ))
                },
            )
        };
        Ok((header.shard, lines.enumerate().map(replication).collect::<Result<_, _>>()?))
    }
}

fn shard_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

/// Whether a file starts as a shard of an earlier version does.
fn is_older(path: &Path) -> bool {
    let line = File::open(path).ok().and_then(|file| BufReader::new(file).lines().next()?.ok());
    let header = line.and_then(|line| serde_json::from_str::<Header>(&line).ok());
    header.is_some_and(|header| header.hazbayes_study < FORMAT_VERSION)
}

/// Keeps fits under two sets of defaults out of one study's results.
fn refuse_older_shards(folder: &Path) -> Result<(), Error> {
    require(
        !shard_files(folder).unwrap_or_default().iter().any(|path| is_older(path)),
        format!(
            "the study in {} was begun by hazbayes 0.1.0, whose default grid, priors and reading \
             of ties differ; finish it with that version, or run it afresh in a new folder",
            folder.display()
        ),
    )
}

/// Leaves out a last line that was cut off while being written.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1)]
}

fn append(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

fn unusable(path: &Path, error: io::Error) -> Error {
    Error::Invalid(format!("cannot use {}: {error}", path.display()))
}
