//! Timing whole processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wait4::Wait4;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only cases whose name holds this, such as `dynamic`
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub only: String,
    /// The seed of the data and the chains [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The command to time [default: a release build, made first]
    #[arg(long, value_name = "FILE")]
    command: Option<PathBuf>,
    /// The folder for the table
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    pub out: PathBuf,
}

pub struct Timing {
    pub cpu: f64,
    pub wall: f64,
    pub megabytes: f64,
    pub printed: String,
}

impl Timing {
    pub fn json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.printed)?)
    }
}

/// Runs programs in a folder of their own.
pub struct Runner {
    command: PathBuf,
    folder: tempfile::TempDir,
    pub seed: u64,
}

impl Runner {
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let given = |path: &Path| Ok(path.canonicalize()?);
        Ok(Self {
            command: arguments.command.as_deref().map_or_else(build, given)?,
            folder: tempfile::tempdir()?,
            seed: arguments.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs()),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Fits `data.csv`.
    pub fn fit(&self, formula: &str, options: &str) -> Result<Timing> {
        let options = format!("{options} --seed {}", self.seed);
        let arguments = ["fit", "data.csv", "--formula", formula].into_iter();
        self.hazbayes(arguments.chain(options.split_whitespace()))
    }

    pub fn hazbayes<'a>(&self, arguments: impl Iterator<Item = &'a str>) -> Result<Timing> {
        self.time(Command::new(&self.command).args(arguments).arg("--json"))
    }

    /// Runs `text` with an interpreter.
    pub fn script(&self, interpreter: &Path, text: &str, arguments: &[&str]) -> Result<Timing> {
        fs::write(self.path("script"), text)?;
        self.time(Command::new(interpreter).arg("script").args(arguments))
    }

    pub fn time(&self, command: &mut Command) -> Result<Timing> {
        command.current_dir(self.folder.path());
        command.stdout(File::create(self.path("stdout"))?);
        command.stderr(File::create(self.path("stderr"))?);
        let started = Instant::now();
        let child =
            command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        let used = child.wait4()?;
        let wall = started.elapsed().as_secs_f64();
        // 3 is a fit that did not converge.
        let has_run = matches!(used.status.code(), Some(0 | 3));
        ensure!(has_run, "{}", fs::read_to_string(self.path("stderr"))?);
        Ok(Timing {
            cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            wall,
            // Linux counts this process's own peak too, so only values above that are the command's.
            megabytes: used.rusage.maxrss as f64 / 1e6,
            printed: fs::read_to_string(self.path("stdout"))?,
        })
    }
}

fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    let built = Command::new(cargo).args(["build", "--release", "-p", "hazbayes-cli"]).status()?;
    ensure!(built.success(), "the build failed");
    Ok(std::env::current_exe()?.with_file_name(format!("hazbayes{}", std::env::consts::EXE_SUFFIX)))
}
