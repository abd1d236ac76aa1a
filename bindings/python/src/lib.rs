//! The native part of the Python package. It converts types; the `hazbayes` crate does the rest.

mod errors;
mod fit;
mod frame;
mod predictions;
mod questions;
mod worker;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use hazbayes::{
        CheckOptions, FitOptions, Interface, Output, PredictOptions, Results, Settings,
    };
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::errors::InputError;
    #[pymodule_export]
    use crate::fit::Fit;
    #[pymodule_export]
    use crate::predictions::predict;
    #[pymodule_export]
    use crate::questions::{check, log_lik, pool, summarise};
    use crate::worker;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Ranks named fits, as JSON.
    #[pyfunction]
    fn compare(py: Python, fits: Vec<(String, Py<Fit>)>) -> PyResult<String> {
        worker::run(py, |monitor| {
            let scored = fits.iter().map(|(_, fit)| fit.get().with_criteria(monitor));
            let scored = scored.collect::<Result<Vec<_>, _>>()?;
            let named = fits.iter().zip(&scored).map(|((name, _), fit)| (name.as_str(), &**fit));
            Ok(hazbayes::AnyFit::compare(&named.collect::<Vec<_>>())?.to_json())
        })
    }

    /// Each example data set's name, description, credit, formula and CSV.
    #[pyfunction]
    fn examples() -> Vec<[&'static str; 5]> {
        let examples = hazbayes::examples().iter();
        examples.map(|e| [e.name, e.description, e.credit, e.formula, e.csv]).collect()
    }

    /// The names of the options of a fit, of a prediction and of a check.
    #[pyfunction]
    fn option_names() -> [Vec<&'static str>; 3] {
        fn names<T: Settings>() -> Vec<&'static str> {
            T::ALL.iter().map(|setting| setting.name).collect()
        }
        [names::<FitOptions>(), names::<PredictOptions>(), names::<CheckOptions>()]
    }

    /// A column's name as a formula must spell it.
    #[pyfunction]
    fn quote_name(name: &str) -> String {
        hazbayes::quote_name(name)
    }

    /// Writes a file so that it is either whole or as it was.
    #[pyfunction]
    fn write(py: Python, path: PathBuf, content: &[u8]) -> PyResult<()> {
        worker::run(py, |_| Output::new(path)?.write(|out| out.write_all(content)))
    }

    /// Runs the command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        let before = Interface::Command.adopt();
        let status = py.detach(|| hazbayes_cli::run(arguments));
        before.adopt();
        status
    }

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        Interface::Python.adopt();
        Ok(())
    }
}
