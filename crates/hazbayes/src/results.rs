use serde::Serialize;

use crate::format::printable;

/// Results that can be shown to a person or handed to a program.
pub trait Results: Serialize {
    /// The results as plain text, without the notes. It ends with a new line.
    fn to_text(&self) -> String;

    /// What the user should know when reading the results, a sentence or two each.
    fn notes(&self) -> &[String];

    /// The results and the notes as JSON, where a number that is undefined or infinite is null.
    fn to_json(&self) -> String {
        serde_json::to_string(self).expect("results have only text keys")
    }

    /// The notes as plain text, each on its own line.
    fn notes_text(&self) -> String {
        self.notes().iter().map(|note| format!("Note: {}\n", printable(note))).collect()
    }

    /// The text, and then the notes.
    fn to_text_with_notes(&self) -> String {
        let gap = if self.notes().is_empty() { "" } else { "\n" };
        self.to_text() + gap + &self.notes_text()
    }
}
