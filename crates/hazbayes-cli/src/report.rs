//! `--report` and `--plots`.

use std::fs;
use std::path::PathBuf;

use hazbayes::{Dataset, Error, Fit, Output, Plot, Report};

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
        let mut plots = Vec::new();
        if let Some(folder) = &self.plots {
            fs::create_dir_all(folder).map_err(|error| {
                Error::Invalid(format!("cannot make the folder {}: {error}", folder.display()))
            })?;
            for name in Plot::names() {
                let output = outputs.claim("--plots", Some(&folder.join(format!("{name}.svg"))))?;
                plots.extend(output.map(|output| (name, output)));
            }
        }
        let page = outputs.claim("--report", self.report.as_deref())?;
        let is_wanted = page.is_some() || !plots.is_empty();
        Ok(is_wanted.then_some(Destinations { page, plots, given: self.given }))
    }

    pub(crate) fn check(&self, data: &Dataset) -> Result<(), Error> {
        Report::check_given(self.given, data)
    }
}

impl Destinations {
    pub(crate) fn write(&self, fit: &Fit, data: Option<&Dataset>) -> Result<(), Error> {
        let report =
            data.into_iter().try_fold(Report::new(fit), Report::with_data)?.given(self.given)?;
        let write =
            |output, text: String| files::write(output, |out| out.write_all(text.as_bytes()));
        if let Some(page) = &self.page {
            write(page, report.to_html()?)?;
        }
        let names = report.plot_names();
        let mut plots = self.plots.iter().filter(|(name, _)| names.contains(name));
        plots.try_for_each(|(name, output)| write(output, report.plot(name)?.to_svg()))
    }
}
