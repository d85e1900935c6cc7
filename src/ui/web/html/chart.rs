//! A stacked bar chart in SVG, with one bar for each day. Its coordinates are percentages, so it fills any
//! width and its labels keep their size.

use chrono::NaiveDate;
use maud::{Markup, html};

/// The minimum height of a bar's segment, so that a small value does not look like zero.
const MIN_SEGMENT_HEIGHT: f64 = 2.0;
/// Every so many days have a label, counted from the last.
const DAYS_PER_LABEL: usize = 4;

pub struct Bar {
    pub day: NaiveDate,
    /// The bar's segments from the bottom up, as pairs of CSS class and value.
    pub parts: Vec<(&'static str, f64)>,
    /// The bar's values as text, for its tooltip and the chart's description.
    pub label: String,
}

impl Bar {
    fn total(&self) -> f64 {
        self.parts.iter().map(|(_, value)| value).sum()
    }
}

/// The vertical axis: the smallest step between two of its labels, and how a label is written.
pub struct Axis {
    pub unit: f64,
    pub label: fn(f64) -> String,
}

pub fn by_day(caption: &Markup, bars: &[Bar], axis: &Axis) -> Markup {
    let step = half_of_axis(bars.iter().map(Bar::total).fold(0.0, f64::max), axis.unit);
    let mut description = String::from("By day.");
    for bar in bars.iter().filter(|bar| bar.total() > 0.0) {
        description += &format!(" {}: {}.", day_label(bar.day), bar.label);
    }
    let width = 100.0 / bars.len() as f64;
    html! {
        figure.chart {
            figcaption { (caption) }
            svg role="img" aria-label=(description) {
                @for (y, value) in [(100.0, 0.0), (50.0, step), (0.0, 2.0 * step)] {
                    line x1="0" x2="100%" y1=(percent(y)) y2=(percent(y)) {}
                    text.value x="-8" y=(percent(y)) { ((axis.label)(value)) }
                }
                @for (position, bar) in bars.iter().enumerate() {
                    @let left = position as f64 * width;
                    (stack(bar, left, width, 50.0 / step))
                    @if (bars.len() - 1 - position).is_multiple_of(DAYS_PER_LABEL) {
                        text.date x=(percent(left + width / 2.0)) y="100%" dy="18" { (day_label(bar.day)) }
                    }
                }
            }
        }
    }
}

/// Returns the smallest round number of units whose double is at least `highest`.
fn half_of_axis(highest: f64, unit: f64) -> f64 {
    let power = 10_f64.powf((highest / 2.0 / unit).max(1.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power * unit);
    steps
        .find(|step| 2.0 * step >= highest)
        .unwrap_or(10.0 * power * unit)
}

fn stack(bar: &Bar, left: f64, width: f64, scale: f64) -> Markup {
    let mut top = 100.0;
    let mut boxes = Vec::new();
    for &(class, value) in bar.parts.iter().filter(|(_, value)| *value > 0.0) {
        let height = (value * scale).max(MIN_SEGMENT_HEIGHT);
        top -= height;
        boxes.push((class, percent(top), percent(height)));
    }
    html! {
        g {
            title { (day_label(bar.day)) ": " (bar.label) }
            @for (class, top, height) in boxes {
                rect class=(class) x=(percent(left + 0.15 * width)) y=(top) width=(percent(0.7 * width)) height=(height) {}
            }
        }
    }
}

fn percent(value: f64) -> String {
    format!("{value:.1}%")
}

fn day_label(day: NaiveDate) -> String {
    day.format("%-d %b").to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_ends_at_a_round_number_above_the_highest_bar() {
        for (highest, half) in [
            (0.0, 1.0),
            (2.0, 1.0),
            (3.0, 2.0),
            (9.0, 5.0),
            (11.0, 10.0),
            (68.0, 50.0),
        ] {
            assert_eq!(super::half_of_axis(highest, 1.0), half, "{highest}");
        }
    }
}
