//! A task's output, shown as it is made and saved as Markdown.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hazbayes_report::{Figure, Table};

pub struct Document {
    folder: PathBuf,
    markdown: String,
    failures: usize,
}

impl Document {
    pub fn new(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self { folder: folder.into(), markdown: String::new(), failures: 0 })
    }

    fn add(&mut self, shown: &str, saved: &str) {
        // The files are still worth writing after a reader such as `head` has gone.
        let _ = writeln!(io::stdout(), "{}\n", shown.trim_end());
        self.markdown += &format!("{}\n\n", saved.trim_end());
    }

    pub fn heading(&mut self, text: &str) {
        let heading = format!("## {text}");
        self.add(&heading, &heading);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.add(text, text);
    }

    pub fn table(&mut self, table: &Table) {
        self.add(&table.to_string(), &table.to_markdown());
    }

    pub fn figure(&mut self, name: &str, figure: &Figure) -> Result<()> {
        self.markdown += &format!("![{name}]({name}.svg)\n\n");
        self.write(&format!("{name}.svg"), &figure.to_svg())
    }

    /// Records whether a stated limit was met.
    pub fn check(&mut self, passed: bool, text: &str) {
        self.failures += usize::from(!passed);
        self.paragraph(&format!("{}: {text}", if passed { "Passed" } else { "FAILED" }));
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Saves the Markdown, and says whether every check passed.
    pub fn finish(self, name: &str) -> Result<bool> {
        self.write(name, &self.markdown)?;
        eprintln!("Wrote {} and the files beside it.", self.folder.join(name).display());
        if self.failures > 0 {
            eprintln!("{} checks FAILED.", self.failures);
        }
        Ok(self.failures == 0)
    }
}
