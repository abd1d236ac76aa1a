//! The plots and page of a fit with several kinds of event.

use hazbayes_data::Table;
use hazbayes_report::{Figure, Page, Section};

use super::page::{with_facts, with_verdict};
use super::{KINDS, Plot, Report, check_start, methods, stacked};
use crate::states::distinct;
use crate::summary::criteria_table;
use crate::{Error, StateData, StateFit, StateSummary, with_threads};

/// The plot that only these fits have.
pub(super) const STATES: &str = "states";
const OBSERVED: &str = "observed";
/// A transition's own survival is not the probability of anything.
const WITHHELD: [&str; 2] = ["survival", OBSERVED];

/// The plots and HTML report of a [`StateFit`]. They hold no subject's id, and no row of the data.
#[derive(Clone, Debug)]
pub struct StateReport<'a> {
    pub(super) fit: &'a StateFit,
    summary: StateSummary,
    /// Each transition's name and report.
    parts: Vec<(String, Report<'a>)>,
    pub(super) data: Option<&'a StateData>,
    pub(super) subjects: Option<&'a Table>,
    pub(super) given: Option<f64>,
}

impl<'a> StateReport<'a> {
    /// The report on a fit alone, which has every plot but `observed`.
    pub fn new(fit: &'a StateFit) -> Self {
        let parts = fit.labelled().map(|(label, own)| (label, Report::new(own))).collect();
        Self { fit, summary: fit.summary(), parts, data: None, subjects: None, given: None }
    }

    /// Adds the data that were fitted, for the `observed` plot.
    pub fn with_data(self, data: &'a StateData) -> Result<Self, Error> {
        self.fit.require_own(data)?;
        Ok(Self { data: Some(data), ..self })
    }

    /// Draws `states` and `hazard` for each row of a table, in place of typical subjects.
    pub fn with_subjects(mut self, subjects: &'a Table) -> Self {
        self.parts.iter_mut().for_each(|(_, part)| part.subjects = Some(subjects));
        Self { subjects: Some(subjects), ..self }
    }

    /// Starts `states` and `observed` at a time, at which subjects are then in the first state.
    pub fn given(self, given: Option<f64>) -> Result<Self, Error> {
        check_start(given, self.parts[0].1.structure().scales.last_time)?;
        Ok(Self { given, ..self })
    }

    /// The plots that this report has.
    pub fn plot_names(&self) -> Vec<&'static str> {
        let has = |name: &&str| self.parts.iter().any(|(_, part)| part.plot_names().contains(name));
        let own = KINDS.iter().map(|kind| kind.name).filter(|name| !WITHHELD.contains(name));
        [STATES].into_iter().chain(self.data.map(|_| OBSERVED)).chain(own.filter(has)).collect()
    }

    /// Draws one plot. Those of hazards and effects have panels for each transition.
    pub fn plot(&self, name: &str) -> Result<Plot, Error> {
        let names = self.plot_names();
        let Some(&name) = names.iter().find(|known| **known == name) else {
            let names = names.join(", ");
            return Err(Error::invalid(format!(
                "there is no plot `{name}`; this fit has: {names}"
            )));
        };
        let (figure, caption) = with_threads(None, || match name {
            STATES => stacked::predicted(self),
            OBSERVED => stacked::observed(self),
            _ => self.of_transitions(name),
        })?;
        Ok(Plot { name, figure: figure.description(&caption), caption })
    }

    fn of_transitions(&self, name: &str) -> super::Drawn {
        let (mut figures, mut captions) = (Vec::new(), Vec::new());
        for (label, part) in self.parts.iter().filter(|(_, part)| part.plot_names().contains(&name))
        {
            let plot = part.plot(name)?;
            figures.push((label.clone(), plot.figure));
            captions.push((label, plot.caption));
        }
        let caption = match &distinct(captions.iter().map(|(_, caption)| caption))[..] {
            [shared] => format!("For each transition. {shared}"),
            _ => captions.iter().map(|(label, own)| format!("For {label}. {own} ")).collect(),
        };
        Ok((Figure::joined(figures), caption.trim_end().into()))
    }

    /// The whole report, as one HTML page that works offline.
    pub fn to_html(&self) -> Result<String, Error> {
        let mut page = Page::new(&self.summary.model.title).subtitle(&self.summary.formula);
        let section_of = |name: &str| match KINDS.iter().find(|kind| kind.name == name) {
            Some(kind) if name != OBSERVED => {
                if name == "hazard" {
                    "Hazards"
                } else {
                    kind.section
                }
            }
            _ => "State probabilities",
        };
        let names = self.plot_names();
        let mut sections = self.summary_sections("Summary");
        for names in names.chunk_by(|a, b| section_of(a) == section_of(b)) {
            let mut section = Section::new(section_of(names[0]));
            for name in names {
                let plot = self.plot(name)?;
                section = section.figure(plot.name, &plot.figure, plot.caption);
            }
            sections.insert(if names[0] == STATES { 1 } else { sections.len() }, section);
        }
        page = sections.into_iter().fold(page, Page::section);
        let methods = Section::new("Methods")
            .paragraph("A paragraph to adapt. Add the unit of time, and what the states are.")
            .paragraph(self.methods());
        Ok(page.section(methods).to_html())
    }

    /// The summary alone, as unstyled HTML for a notebook.
    pub fn summary_html(&self) -> String {
        self.summary_sections(&self.summary.model.title).iter().map(Section::to_html).collect()
    }

    /// What was done, worded for the methods section of a paper.
    pub fn methods(&self) -> String {
        let summary = &self.summary;
        let counted =
            summary.transitions.iter().map(|own| format!("{} ({})", own.label(), own.count));
        let mut sentences =
            methods::data(&summary.data, summary.transitions[0].fit.rounding.as_ref());
        sentences.push(format!(
            "We modelled the hazard of each transition of a Markov process, with its own baseline \
             and coefficients. The transitions, with their numbers of events, were {}.",
            counted.collect::<Vec<_>>().join(", ")
        ));
        if summary.data.exact < summary.events || summary.ties == crate::Ties::Grouped {
            sentences.push(
                "Where an event was known only to lie in a range, the causes that compete were \
                 fitted by their joint likelihood."
                    .into(),
            );
        }
        for (label, part) in &self.parts {
            sentences.push(format!("For {label}: {}", part.model_methods().join(" ")));
        }
        sentences.push(
            "State probabilities were computed in each posterior draw, as the product of the \
             transitions' matrix exponentials."
                .into(),
        );
        sentences.join(" ")
    }

    fn summary_sections(&self, heading: &str) -> Vec<Section> {
        let summary = &self.summary;
        let first = Section::new(heading).titled_table("Transitions", summary.table());
        let first = with_facts(
            with_verdict(first, summary.converged, &summary.verdict),
            summary.overview(),
        );
        let first = summary.notes.iter().fold(first, Section::warning);
        let titled =
            |section: Section, (title, table): (String, _)| section.titled_table(title, table);
        let mut sections = vec![summary.criteria.iter().map(criteria_table).fold(first, titled)];
        for own in &summary.transitions {
            let section =
                with_verdict(Section::new(own.label()), own.fit.converged, &own.fit.verdict);
            let section = with_facts(section, own.overview(summary));
            sections.push(own.fit.tables().into_iter().fold(section, titled));
        }
        sections
    }
}
