//! Draws as the CSV that R's `posterior` reads.

use std::io::{self, Write};

const FLUSH_AT: usize = 1 << 16;

/// Writes named columns, each with one value for every draw of every chain, after `.chain`,
/// `.iteration` and `.draw`. Every number reads back exactly.
pub(crate) fn write(
    out: &mut dyn Write,
    [chains, per_chain]: [usize; 2],
    columns: &[(String, &[f64])],
) -> io::Result<()> {
    let mut text = b".chain,.iteration,.draw".to_vec();
    for (name, _) in columns {
        match name.contains([',', '"', '\n', '\r']) {
            true => write!(text, ",\"{}\"", name.replace('"', "\"\""))?,
            false => write!(text, ",{name}")?,
        }
    }
    let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
    for draw in 0..chains * per_chain {
        let places = [draw / per_chain, draw % per_chain, draw];
        for (separator, place) in b"\n,,".iter().zip(places) {
            text.push(*separator);
            text.extend_from_slice(integer.format(place + 1).as_bytes());
        }
        for (_, values) in columns {
            text.push(b',');
            text.extend_from_slice(float.format(values[draw]).as_bytes());
        }
        if text.len() >= FLUSH_AT {
            out.write_all(&text)?;
            text.clear();
        }
    }
    text.push(b'\n');
    out.write_all(&text)
}
