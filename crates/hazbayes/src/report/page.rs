//! The report as HTML.

use hazbayes_report::{Page, Section};

use super::Report;
use crate::Error;

impl Report<'_> {
    /// The whole report, as one HTML page that works offline.
    pub fn to_html(&self) -> Result<String, Error> {
        let mut page = Page::new(&self.summary.model.title)
            .subtitle(&self.summary.formula)
            .section(self.summary_section("Summary"));
        let kinds: Vec<_> = self.kinds().collect();
        for kinds in kinds.chunk_by(|a, b| a.section == b.section) {
            let mut section = Section::new(kinds[0].section);
            for kind in kinds {
                let plot = self.draw(kind)?;
                section = section.figure(plot.name, &plot.figure, plot.caption);
            }
            page = page.section(section);
        }
        let methods = Section::new("Methods")
            .paragraph("A paragraph to adapt. Add the unit of time, and what the event is.")
            .paragraph(self.methods());
        Ok(page.section(methods).to_html())
    }

    /// The summary alone, as unstyled HTML for a notebook.
    pub fn summary_html(&self) -> String {
        self.summary_section(&self.summary.model.title).to_html()
    }

    fn summary_section(&self, heading: &str) -> Section {
        let (summary, section) = (&self.summary, Section::new(heading));
        let section = with_verdict(section, summary.converged, &summary.verdict);
        let section = with_facts(section, summary.overview());
        let section = summary.notes.iter().fold(section, Section::warning);
        let tables = summary.tables().into_iter();
        tables.fold(section, |section, (title, table)| section.titled_table(title, table))
    }
}

pub(super) fn with_verdict(section: Section, converged: bool, verdict: &str) -> Section {
    if converged { section.paragraph(verdict) } else { section.warning(verdict) }
}

pub(super) fn with_facts(section: Section, facts: Vec<(&str, Vec<String>)>) -> Section {
    section.facts(
        facts.into_iter().flat_map(|(label, lines)| {
            std::iter::once(label).chain(std::iter::repeat("")).zip(lines)
        }),
    )
}
