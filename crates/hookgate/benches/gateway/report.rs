//! Figures, their targets, and medians over rounds.

use std::fmt;

use crate::choices::Case;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub struct Figure {
    label: String,
    value: f64,
    unit: &'static str,
    target: Option<Target>,
    note: String,
}

impl Figure {
    pub fn new(label: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self { label: label.into(), value, unit, target: None, note: String::new() }
    }

    pub fn percent(label: impl Into<String>, part: f64, whole: f64) -> Self {
        Self::new(label, 100.0 * part / whole, "%")
    }

    pub fn target(self, target: impl Into<Option<Target>>) -> Self {
        Self { target: target.into(), ..self }
    }

    pub fn note(self, note: String) -> Self {
        Self { note, ..self }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { label, value, unit, target, note } = self;
        let decimals = if *value < 100.0 { 2 } else { 0 };
        let verdict = |met| if met { "met" } else { "MISSED" };
        let target = match *target {
            Some(Target::AtLeast(least)) => format!("≥ {least}: {}  ", verdict(*value >= least)),
            Some(Target::AtMost(most)) => format!("≤ {most}: {}  ", verdict(*value <= most)),
            None => String::new(),
        };
        let line = format!("  {label:<44} {value:>9.decimals$} {unit:<5} {target}{note}");
        f.write_str(line.trim_end())
    }
}

/// For each case, each of its figures from every round.
#[derive(Default)]
pub struct Report(Vec<(Case, Vec<Vec<Figure>>)>);

impl Report {
    pub fn add(&mut self, case: Case, figures: Vec<Figure>) {
        let Some((_, rows)) = self.0.iter_mut().find(|(known, _)| *known == case) else {
            return self.0.push((case, figures.into_iter().map(|figure| vec![figure]).collect()));
        };
        for (row, figure) in rows.iter_mut().zip(figures) {
            row.push(figure);
            row.sort_by(|a, b| a.value.total_cmp(&b.value));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each figure's median, with the baseline's in front of it if that was measured too.
    pub fn medians(&self, baseline: &Self) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            for (case, rows) in &self.0 {
                writeln!(f, "\n{case}")?;
                let before = baseline.0.iter().find(|(known, _)| known == case);
                for (index, row) in rows.iter().enumerate() {
                    if let Some((_, rows)) = before {
                        write!(f, "  baseline {:>10.2} |", median(&rows[index]).value)?;
                    }
                    writeln!(f, "{}", median(row))?;
                }
            }
            Ok(())
        })
    }
}

fn median(sorted: &[Figure]) -> &Figure {
    &sorted[sorted.len() / 2]
}
