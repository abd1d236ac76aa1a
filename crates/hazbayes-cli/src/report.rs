//! `--report` and `--plots`.

use std::fs;
use std::path::{Path, PathBuf};

use hazbayes::{AnyData, AnyFit, Error, Output, Plot};

use crate::files::{self, Outputs};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("drawn").multiple(true))]
pub(crate) struct Arguments {
    /// Write the summary, plots and a methods paragraph as one page that works offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output", group = "drawn")]
    report: Option<PathBuf>,
    /// Write each of the report's plots as SVG, in a folder that is made if need be
    #[arg(long, value_name = "DIR", help_heading = "Output", group = "drawn")]
    plots: Option<PathBuf>,
    /// Start their survival curves at this time, taking survival to it as given
    #[arg(long, value_name = "TIME", help_heading = "Output", requires = "drawn")]
    #[arg(allow_negative_numbers = true)]
    given: Option<f64>,
}

/// Where the page and each plot that a fit might have will go.
pub(crate) struct Destinations {
    page: Option<Output>,
    plots: Vec<(&'static str, Output)>,
    given: Option<f64>,
}

impl Arguments {
    /// Checks the paths; gives nothing if there is nothing to draw.
    pub(crate) fn claim(&self, outputs: &mut Outputs) -> Result<Option<Destinations>, Error> {
        let plots = claim_plots(outputs, self.plots.as_deref(), Plot::names())?;
        let page = outputs.claim("--report", self.report.as_deref())?;
        let is_wanted = page.is_some() || !plots.is_empty();
        Ok(is_wanted.then_some(Destinations { page, plots, given: self.given }))
    }

    pub(crate) fn check(&self, data: &AnyData) -> Result<(), Error> {
        data.check_given(self.given)
    }
}

impl Destinations {
    pub(crate) fn write(&self, fit: &AnyFit, data: Option<&AnyData>) -> Result<(), Error> {
        let report = fit.report(data, None, self.given)?;
        if let Some(page) = &self.page {
            files::write_text(page, &report.to_html()?)?;
        }
        let names = report.plot_names();
        let mut plots = self.plots.iter().filter(|(name, _)| names.contains(name));
        plots.try_for_each(|(name, output)| files::write_text(output, &report.plot(name)?.to_svg()))
    }
}

/// Checks a path for each plot in the folder given to `--plots`, which is made if need be.
pub(crate) fn claim_plots(
    outputs: &mut Outputs,
    folder: Option<&Path>,
    names: impl IntoIterator<Item = &'static str>,
) -> Result<Vec<(&'static str, Output)>, Error> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    fs::create_dir_all(folder).map_err(|error| {
        Error::Invalid(format!("cannot make the folder {}: {error}", folder.display()))
    })?;
    let mut plots = Vec::new();
    for name in names {
        let output = outputs.claim("--plots", Some(&folder.join(format!("{name}.svg"))))?;
        plots.extend(output.map(|output| (name, output)));
    }
    Ok(plots)
}
