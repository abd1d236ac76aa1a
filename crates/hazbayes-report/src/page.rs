//! A self-contained HTML page.

use askama::Template;

use crate::{Figure, Table};

#[derive(Clone, Debug)]
enum Block {
    Paragraph(String),
    Warning(String),
    Facts(Vec<(String, String)>),
    Table { title: String, table: Table },
    Figure { name: String, svg: String, caption: String },
}

/// A heading and what follows it, in the order added. All text is plain text.
#[derive(Clone, Debug, Template)]
#[template(path = "section.html")]
pub struct Section {
    heading: String,
    blocks: Vec<Block>,
}

impl Section {
    /// An empty section. One that stays empty is left out of the page.
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), blocks: Vec::new() }
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    /// Adds a paragraph.
    pub fn paragraph(self, text: impl Into<String>) -> Self {
        self.with(Block::Paragraph(text.into()))
    }

    /// Adds a paragraph that stands out.
    pub fn warning(self, text: impl Into<String>) -> Self {
        self.with(Block::Warning(text.into()))
    }

    /// Adds a list of names with their values.
    pub fn facts(self, facts: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        let facts = facts.into_iter().map(|(name, value)| (name.to_string(), value.to_string()));
        self.with(Block::Facts(facts.collect()))
    }

    /// Adds a table.
    pub fn table(self, table: Table) -> Self {
        self.titled_table("", table)
    }

    /// Adds a table under a title.
    pub fn titled_table(self, title: impl Into<String>, table: Table) -> Self {
        self.with(Block::Table { title: title.into(), table })
    }

    /// Adds a figure, with a link that saves it as `NAME.svg`.
    pub fn figure(self, name: &str, figure: &Figure, caption: impl Into<String>) -> Self {
        let (name, svg, caption) = (name.to_owned(), figure.to_svg(), caption.into());
        self.with(Block::Figure { name, svg, caption })
    }

    /// The section alone and unstyled, for a notebook or another page to hold.
    pub fn to_html(&self) -> String {
        self.to_string()
    }
}

/// An HTML page that carries its own style and figures, and so works offline.
#[derive(Clone, Debug, Template)]
#[template(path = "page.html")]
pub struct Page {
    title: String,
    subtitle: String,
    sections: Vec<Section>,
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), subtitle: String::new(), sections: Vec::new() }
    }

    /// Sets the line under the title.
    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// Adds a section.
    pub fn section(mut self, section: Section) -> Self {
        if !section.blocks.is_empty() {
            self.sections.push(section);
        }
        self
    }

    /// The whole document.
    pub fn to_html(&self) -> String {
        self.to_string()
    }
}
