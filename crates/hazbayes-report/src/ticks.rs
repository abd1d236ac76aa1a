//! Round numbers along an axis, with their labels.

pub(crate) struct Tick {
    pub value: f64,
    pub label: String,
}

/// Multiples of the round number nearest to `rough_step`.
pub(crate) fn linear(low: f64, high: f64, rough_step: f64) -> Vec<Tick> {
    // The factor puts the switch from 5 to 10 at their geometric mean.
    let exponent = (rough_step * std::f64::consts::SQRT_2).log10().floor() as i32;
    let unit = 10f64.powf(exponent.into());
    let step = match rough_step / unit {
        ..1.42 => unit,
        ..3.17 => 2.0 * unit,
        _ => 5.0 * unit,
    };
    let size = low.abs().max(high.abs());
    let is_plain = (1e-4..1e7).contains(&size);
    let tick = |multiple: i64| {
        let value = multiple as f64 * step;
        let label = match multiple {
            _ if is_plain => format!("{value:.*}", (-exponent).max(0) as usize),
            0 => "0".to_owned(),
            _ => format!("{value:.*e}", (order(value) - exponent).max(0) as usize),
        };
        Tick { value, label: label.replace('-', "−") }
    };
    ((low / step).ceil() as i64..=(high / step).floor() as i64).map(tick).collect()
}

/// The power of ten of a value's first digit, allowing for rounding error just below one.
fn order(value: f64) -> i32 {
    (value.abs().log10() + 1e-12).floor() as i32
}

/// About `count` ticks between `10^low` and `10^high`.
pub(crate) fn logarithmic(low: f64, high: f64, count: f64) -> Vec<Tick> {
    let decades = high - low;
    if decades < 1.0 {
        let (low, high) = (10f64.powf(low.min(307.0)), 10f64.powf(high.min(308.0)));
        let step = (high - low) / count;
        return if step.is_normal() { linear(low, high, step) } else { Vec::new() };
    }
    let digits: &[u8] = match count / decades {
        ..1.6 => &[1],
        ..2.4 => &[1, 3],
        _ => &[1, 2, 5],
    };
    let stride = (decades / count).ceil() as i32;
    let is_plain = low > -5.0 && high < 7.0;
    let exponents = (low.floor() as i32..=high.ceil() as i32).filter(|e| e % stride == 0);
    exponents
        .flat_map(|exponent| digits.iter().map(move |digit| format!("{digit}e{exponent}")))
        .filter_map(|written| {
            let value: f64 = written.parse().ok()?;
            let label = if is_plain { value.to_string() } else { written.replace('-', "−") };
            Some(Tick { value, label })
        })
        .collect()
}

/// Every name at its position, or evenly spaced ones when there are more than `most`.
pub(crate) fn named(names: &[String], most: f64) -> Vec<Tick> {
    let stride = (names.len() as f64 / most).ceil().max(1.0) as usize;
    let tick = |(i, name): (usize, &String)| Tick { value: i as f64, label: name.clone() };
    names.iter().enumerate().step_by(stride).map(tick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<Tick>) -> String {
        ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn linear_labels_share_their_decimals() {
        assert_eq!(labels(linear(-0.25, 0.45, 0.19)), "−0.2 0.0 0.2 0.4");
        assert_eq!(labels(linear(61.0, 101.0, 8.0)), "70 80 90 100");
        assert_eq!(labels(linear(-1e-10, 1.6e-8, 5e-9)), "0 5e−9 1.0e−8 1.5e−8");
    }

    #[test]
    fn log_ticks_thin_out_as_the_range_grows() {
        assert_eq!(labels(logarithmic(-1.0, 0.0, 5.0)), "0.1 0.2 0.5 1 2 5");
        assert_eq!(labels(logarithmic(-20.0, 20.0, 4.0)), "1e−20 1e−10 1e0 1e10 1e20");
    }
}
