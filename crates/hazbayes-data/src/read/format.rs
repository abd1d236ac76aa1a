//! Telling file formats apart by their first bytes.

const SAS_SIGNATURE: &[u8] = b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60";
const UNPACK: &str = "Unpack it first";
const FROM_SPSS: &str = "Save it from SPSS as Stata, which keeps the value labels, or convert it \
                         in R with haven::write_dta(haven::read_spss(\"FILE\"), \"data.dta\")";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    Workbook,
    Parquet,
    Sas,
    SasTransport,
    Stata,
    Gzip,
    /// A format that is not read: its name, and a way to convert it.
    Other(&'static str, &'static str),
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let starts = |signature: &[u8]| bytes.starts_with(signature);
        match bytes {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Workbook,
            [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => Self::Parquet,
            // Before release 117, a Stata file starts with its release and its byte order.
            [102..=115, 0..=2, 1, ..] => Self::Stata,
            _ if starts(b"<stata_dta>") => Self::Stata,
            _ if starts(SAS_SIGNATURE) => Self::Sas,
            _ if starts(b"HEADER RECORD*******LIB") => Self::SasTransport,
            _ if starts(b"**COMPRESSED**") => Self::Other(
                "a SAS CPORT file",
                "Restore it with PROC CIMPORT, and use the .sas7bdat",
            ),
            _ if starts(b"$FL2") || starts(b"$FL3") => Self::Other("an SPSS file", FROM_SPSS),
            _ if bytes.get(40..).is_some_and(|rest| rest.starts_with(b"ASCII SPSS PORT FILE")) => {
                Self::Other("an SPSS portable file", FROM_SPSS)
            }
            [b'X', b'\n', 0, ..] | [b'R', b'D', b'X', b'2' | b'3', b'\n', ..] => Self::Other(
                "an R data file",
                "Fit it with the R package, or export it with write.csv()",
            ),
            _ if starts(b"ARROW1\0") || starts(b"FEA1\0") => {
                Self::Other("an Arrow (Feather) file", "Save it as Parquet")
            }
            _ if starts(b"SQLite format 3\0") => {
                Self::Other("an SQLite database", "Export it as CSV")
            }
            _ if starts(b"BZh") && bytes.get(4..10) == Some(b"1AY&SY") => {
                Self::Other("a bzip2 file", UNPACK)
            }
            _ if starts(b"\xfd7zXZ\0") => Self::Other("an xz file", UNPACK),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Other("a Zstandard file", UNPACK),
            _ if bytes.get(257..263) == Some(b"ustar\0")
                || bytes.get(257..265) == Some(b"ustar  \0") =>
            {
                Self::Other("a tar archive", UNPACK)
            }
            _ => Self::Text,
        }
    }

    /// Why a file of this format was not read.
    pub fn refusal(self) -> String {
        let feature = match self {
            Self::Other(name, remedy) => {
                return format!("this is {name}, which is not read. {remedy}");
            }
            Self::Gzip => return format!("it is packed twice. {UNPACK}"),
            Self::Text => "csv",
            Self::Workbook => "xlsx",
            Self::Parquet => "parquet",
            Self::Sas | Self::SasTransport | Self::Stata => "sas-stata",
        };
        format!("reading this file needs the `{feature}` feature")
    }
}
