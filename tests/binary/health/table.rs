//! The manual's table of conditions.

/// A row of the table.
#[derive(Debug)]
pub struct Row {
    pub cause: String,
    pub level: String,
    pub badge: String,
    pub told: String,
}

pub fn documented() -> Vec<Row> {
    let page = include_str!("../../../docs/troubleshooting.md");
    let mut rows = Vec::new();
    for line in page.split("## Conditions").nth(1).unwrap().lines() {
        if line.starts_with("| `") {
            let cell = |at| line.split('|').nth(at).unwrap().trim().replace('`', "");
            rows.push(Row {
                cause: cell(1),
                level: cell(2),
                badge: cell(3),
                told: cell(4),
            });
        }
    }
    rows
}

pub fn row(cause: &str) -> Row {
    let mut rows = documented().into_iter();
    rows.find(|row| row.cause == cause).unwrap()
}
