use nalgebra::DMatrix;

const ROWS_AT_A_TIME: usize = 256;
/// A column is rare if no more than one row in this many is not zero.
const RARE: usize = 20;

/// The sums over rows of the products of centred columns.
///
/// `centred(j, i)` is row `i` of column `j`, less a mean and times any factors, and `uncentred` is
/// the same without the mean. One side of a product need not be centred, so a column that is mostly
/// zero, such as a factor's level, costs only its other rows.
pub fn centred_products(
    columns: &[&[f64]],
    centred: impl Fn(usize, usize) -> f64,
    uncentred: impl Fn(usize, usize) -> f64,
) -> DMatrix<f64> {
    let (count, rows) = (columns.len(), columns.first().map_or(0, |column| column.len()));
    let is_rare = |&j: &usize| columns[j].iter().filter(|&&x| x != 0.0).nth(rows / RARE).is_none();
    let (rare, common): (Vec<usize>, Vec<usize>) = (0..count).partition(is_rare);
    let order = [&common[..], &rare].concat();
    let mut sums = DMatrix::zeros(count, count);
    for first in (0..rows).step_by(ROWS_AT_A_TIME) {
        let size = ROWS_AT_A_TIME.min(rows - first);
        let by_column = DMatrix::from_fn(size, count, |i, j| centred(order[j], first + i));
        let (by_row, dense) = (by_column.transpose(), common.len());
        let mut corner = sums.view_mut((0, 0), (dense, dense));
        corner.gemm(1.0, &by_row.rows(0, dense), &by_column.columns(0, dense), 1.0);
        for (place, &j) in order.iter().enumerate().skip(dense) {
            for i in (0..size).filter(|i| columns[j][first + i] != 0.0) {
                sums.column_mut(place).axpy(uncentred(j, first + i), &by_row.column(i), 1.0);
            }
        }
    }
    let mut places = vec![0; count];
    order.iter().enumerate().for_each(|(place, &j)| places[j] = place);
    DMatrix::from_fn(count, count, |i, j| {
        sums[(places[i].min(places[j]), places[i].max(places[j]))]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_and_common_columns_have_their_plain_products() {
        let column = |every: u32| {
            (0..700).map(|i| f64::from(i % every == 0) * f64::from(i).cos()).collect::<Vec<_>>()
        };
        let columns = [50, 1, 70, 3].map(column);
        let centred = |j: usize, i: usize| columns[j][i] - columns[j].iter().sum::<f64>() / 700.0;
        let slices = columns.each_ref().map(Vec::as_slice);
        let found = centred_products(&slices, centred, |j, i| columns[j][i]);
        let plain =
            DMatrix::from_fn(4, 4, |a, b| (0..700).map(|i| centred(a, i) * centred(b, i)).sum());
        assert!((found - plain).amax() < 1e-10);
    }
}
