use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use hazbayes_mcmc::{exponential, normal, stream};
use serde_json::Value;
use tempfile::TempDir;

/// A difference counts as real past this many standard errors, which chance passes once in 150,000.
pub const Z: f64 = 4.5;
pub const CHANNING: &str = "fit channing.csv --formula 'Surv(entry, exit, death) ~ sex'";
pub const COSMESIS: &str =
    "fit cosmesis.csv --formula 'Surv(left, right, type=\"interval2\") ~ chemo'";

/// A folder that holds the example data and the fixtures, in which to run the command.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for example in hazbayes::examples() {
            folder.write(&format!("{}.csv", example.name), example.csv);
        }
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    /// The command with these arguments, quoted as in a shell.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hazbayes"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    pub fn ending(&self, status: i32, arguments: &str) -> (String, String) {
        expect(status, self.command(arguments).output().unwrap(), arguments)
    }

    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        self.ending(0, arguments).0
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    /// Checks that a run is refused as bad input, for a reason that holds `cause`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let (results, message) = self.ending(2, arguments);
        assert!(results.is_empty() && message.contains(cause), "{arguments}: {message}");
    }
}

#[track_caller]
pub fn expect(status: i32, output: Output, what: &str) -> (String, String) {
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{what}\n{out}\n{errors}");
    (out, errors)
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not an array"))
}

/// The Monte Carlo error of a coefficient's mean.
pub fn mcse(coefficient: &Value) -> f64 {
    number(&coefficient["sd"]) / number(&coefficient["ess_bulk"]).sqrt()
}

#[track_caller]
pub fn assert_within(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

/// CSV from a header and rows.
pub fn csv(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    std::iter::once(header.to_owned()).chain(rows).map(|line| line + "\n").collect()
}

/// One simulated subject.
#[derive(Clone, Copy)]
pub struct Subject {
    pub entry: f64,
    pub exit: f64,
    pub event: u8,
    pub x: f64,
    pub arm: u8,
}

/// A cohort with delayed entry, whose hazard is `exp(0.3 x − 0.5 arm)`, with times to 3 decimals.
pub fn cohort(size: usize) -> Vec<Subject> {
    let mut rng = stream(1, &[]);
    let round = |value: f64| (value * 1000.0).ceil() / 1000.0;
    let subject = |i: usize| {
        let (x, arm) = (round(normal(&mut rng).clamp(-2.0, 2.0)), (i % 2) as u8);
        let entry = round(0.2 * exponential(&mut rng));
        let life = exponential(&mut rng) / (0.3 * x - 0.5 * f64::from(arm)).exp();
        let stay = 3.0 * exponential(&mut rng);
        Subject { entry, exit: round(entry + life.min(stay)), event: u8::from(life < stay), x, arm }
    };
    (0..size).map(subject).collect()
}
