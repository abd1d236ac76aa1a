//! Covariates of which each row has only one that is not zero, such as a factor's levels. A row
//! then costs one look-up, however many there are.

use std::ops::Range;

/// Fewer columns than this are quicker to multiply out.
const FEWEST_COLUMNS: usize = 12;

#[derive(Clone, Debug)]
pub(crate) struct Factor {
    pub(crate) columns: Range<usize>,
    /// The column in which each row is not zero, or else the first.
    pub(super) by_row: Vec<u32>,
}

impl Factor {
    /// Every long run of such columns.
    pub(super) fn find_all(covariates: &[Vec<f64>]) -> Vec<Self> {
        let (mut factors, mut start) = (Vec::new(), 0);
        while start + FEWEST_COLUMNS <= covariates.len() {
            let mut by_row = vec![None::<u32>; covariates[start].len()];
            let claims_its_rows = |&j: &usize| {
                let is_free =
                    covariates[j].iter().zip(&by_row).all(|(&z, own)| z == 0.0 || own.is_none());
                for (_, own) in
                    covariates[j].iter().zip(&mut by_row).filter(|(z, _)| is_free && **z != 0.0)
                {
                    *own = Some(j as u32);
                }
                is_free
            };
            let columns =
                start..start + (start..covariates.len()).take_while(claims_its_rows).count();
            if columns.len() >= FEWEST_COLUMNS {
                let by_row = by_row.iter().map(|own| own.unwrap_or(start as u32)).collect();
                factors.push(Self { columns: columns.clone(), by_row });
            }
            start = columns.end;
        }
        factors
    }
}
