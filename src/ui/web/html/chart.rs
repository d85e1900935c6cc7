//! A stacked bar chart in SVG, with one bar for each day.

use chrono::NaiveDate;
use maud::{Markup, html};

/// The chart's height in SVG units. The style sheet stretches the chart to fit.
const HEIGHT: f64 = 100.0;
const DAY_WIDTH: usize = 10;
/// The minimum height of a bar's segment, so that a small value does not look like zero.
const MIN_SEGMENT_HEIGHT: f64 = 2.0;

pub struct Bar {
    pub day: NaiveDate,
    /// The bar's segments from the bottom up, as pairs of CSS class and value.
    pub parts: Vec<(&'static str, f64)>,
    /// The bar's values as text, for its tooltip and the chart's summary.
    pub label: String,
}

impl Bar {
    fn total(&self) -> f64 {
        self.parts.iter().map(|(_, value)| value).sum()
    }
}

pub fn by_day(caption: &Markup, bars: &[Bar]) -> Markup {
    let highest = bars.iter().max_by(|a, b| a.total().total_cmp(&b.total()));
    let highest = highest.filter(|bar| bar.total() > 0.0);
    let summary = highest.map_or("Nothing on these days".into(), |bar| {
        format!("Most on {}: {}", day_label(bar.day), bar.label)
    });
    let view = format!("0 0 {} {HEIGHT}", bars.len() * DAY_WIDTH);
    html! {
        figure.chart {
            figcaption { (caption) }
            svg viewBox=(view) preserveAspectRatio="none" role="img" aria-label=(summary) {
                @if let Some(highest) = highest {
                    @for (position, bar) in bars.iter().enumerate() {
                        (stack(bar, position * DAY_WIDTH, HEIGHT / highest.total()))
                    }
                }
            }
            @if let (Some(first), Some(last)) = (bars.first(), bars.last()) {
                div.axis { span { (day_label(first.day)) } span { (day_label(last.day)) } }
            }
            p.faint { (summary) }
        }
    }
}

fn stack(bar: &Bar, left: usize, scale: f64) -> Markup {
    let mut top = HEIGHT;
    let mut boxes = Vec::new();
    for &(class, value) in bar.parts.iter().filter(|(_, value)| *value > 0.0) {
        let height = (value * scale).max(MIN_SEGMENT_HEIGHT);
        top -= height;
        boxes.push((class, format!("{top:.1}"), format!("{height:.1}")));
    }
    html! {
        g {
            title { (day_label(bar.day)) ": " (bar.label) }
            @for (class, top, height) in boxes {
                rect class=(class) x=(left + 1) y=(top) width=(DAY_WIDTH - 2) height=(height) {}
            }
        }
    }
}

fn day_label(day: NaiveDate) -> String {
    day.format("%-d %b").to_string()
}
