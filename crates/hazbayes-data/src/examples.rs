//! Small data sets to try the models on.

/// A data set that ships with the crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// The name to ask for it by.
    pub name: &'static str,
    /// What it holds, in one line.
    pub description: &'static str,
    /// Who collected and published it.
    pub credit: &'static str,
    /// A formula that suits it.
    pub formula: &'static str,
    /// The data, as CSV with a header.
    pub csv: &'static str,
}

/// Every example data set.
pub fn examples() -> &'static [Example] {
    &[
        Example {
            name: "channing",
            description: "Channing House residents: age in months at entry and at death or exit",
            credit: "Hyde (1980), as in Klein and Moeschberger's book (R package KMsurv)",
            formula: "Surv(entry, exit, death) ~ sex",
            csv: include_str!("../data/channing.csv"),
        },
        Example {
            name: "cosmesis",
            description: "Breast cosmesis: months to deterioration, known between two visits",
            credit: "Finkelstein and Wolfe (1985), as `bcdeter` in the R package KMsurv",
            formula: "Surv(left, right, type=\"interval2\") ~ chemo",
            csv: include_str!("../data/cosmesis.csv"),
        },
        Example {
            name: "veteran",
            description: "Lung cancer trial: days to death on standard (1) or test (2) chemotherapy",
            credit: "Kalbfleisch and Prentice (1980), as in the R package survival",
            formula: "Surv(time, status) ~ factor(trt) + karno + celltype",
            csv: include_str!("../data/veteran.csv"),
        },
        Example {
            name: "remission",
            description: "Illness and death: years from remission to relapse and to death, in two arms",
            credit: "Simulated for hazbayes",
            formula: "Surv(start, stop, state, type=\"mstate\") ~ arm + age",
            csv: include_str!("../data/remission.csv"),
        },
        Example {
            name: "centres",
            description: "A trial in 12 centres: months to death on a drug or a control",
            credit: "Simulated for hazbayes",
            formula: "Surv(months, died) ~ arm + s(age) + (1 | centre)",
            csv: include_str!("../data/centres.csv"),
        },
    ]
}

/// The example data set with this name.
pub fn example(name: &str) -> Option<&'static Example> {
    examples().iter().find(|example| example.name == name)
}
