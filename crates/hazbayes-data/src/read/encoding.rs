//! Turning a text file's bytes into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Request;
use crate::{InputError, Reading};

/// The detector sees this many of the lines that are not ASCII.
const SAMPLED_LINES: usize = 2000;

impl Request<'_> {
    /// The encoding that the user named, if any.
    pub(super) fn named_encoding(&self) -> Result<Option<&'static Encoding>, InputError> {
        let find = |name: &String| {
            // Python and R spell `latin1` and `utf-16le` with more marks than the standard does.
            let spellings = [name.clone(), name.replace('_', "-"), name.replace(['-', '_'], "")];
            let found =
                spellings.iter().find_map(|s| Encoding::for_label_no_replacement(s.as_bytes()));
            found.ok_or_else(|| {
                let known = "utf-8, windows-1252, shift_jis or utf-16le";
                self.error(format!("there is no encoding `{name}`; give one such as {known}"))
            })
        };
        self.options.encoding.as_ref().map(find).transpose()
    }

    /// The text, and a note of its encoding unless that is UTF-8. A byte order mark prevails.
    pub(super) fn decode<'b>(
        &self,
        bytes: &'b [u8],
    ) -> Result<(Cow<'b, str>, Option<Reading>), InputError> {
        let named = self.named_encoding()?;
        let (text, used, is_faulty) = named.unwrap_or_else(|| detect(bytes)).decode(bytes);
        let name = used.name();
        if text.contains('\0') {
            return Err(self.error("this is not delimited text or any other format that is read. Export it as UTF-8 CSV"));
        }
        if is_faulty {
            let line = 1 + text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count();
            return Err(self.error(format!(
                "line {line} is not valid {name}. Name the file's encoding with --encoding"
            )));
        }
        Ok((text, (used != UTF_8).then(|| Reading::Encoding { name: name.to_owned() })))
    }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        // Some exports write UTF-16 with no byte order mark.
        [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        _ if Encoding::utf8_valid_up_to(bytes) == bytes.len() => UTF_8,
        _ => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let lines = bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
            for line in lines.filter(|line| !line.is_ascii()).take(SAMPLED_LINES) {
                detector.feed(line, false);
            }
            detector.guess(None, Utf8Detection::Deny)
        }
    }
}
