//! Telling the user how the import goes, and what is left to do by hand.

use std::{
    cell::{Cell, RefCell},
    fmt::Display,
};

use anyhow::{Result, ensure};
use indicatif::{HumanCount, ProgressBar};

use super::api;
use crate::cli::{
    import::tally::{self, Tally},
    output::{self, Output},
    record::Record,
};

#[derive(Clone, Copy)]
pub enum Kind {
    EventType,
    Application,
    Endpoint,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    New,
    Updated,
    Same,
}

pub struct Report {
    bar: ProgressBar,
    dry_run: bool,
    /// In the order of [`Kind`].
    tallies: RefCell<[Tally; 3]>,
    to_do: Cell<u64>,
}

impl Report {
    pub fn new(bar: ProgressBar, dry_run: bool) -> Self {
        let tallies =
            ["event_types", "applications", "endpoints"].map(|it| Tally::new(it, dry_run));
        Self { bar, dry_run, tallies: tallies.into(), to_do: 0.into() }
    }

    pub fn start(&self, steps: usize) {
        self.bar.set_length(steps as u64);
        self.bar.reset();
    }

    pub fn advance(&self) {
        self.bar.inc(1);
    }

    /// Names a record that failed, and fails itself only if the rest would too.
    pub fn count(&self, kind: Kind, name: &str, outcome: Result<Outcome>) -> Result<()> {
        let tally = &mut self.tallies.borrow_mut()[kind as usize];
        match outcome {
            Ok(Outcome::New) => tally.imported += 1,
            Ok(Outcome::Updated) => tally.updated += 1,
            Ok(Outcome::Same) => tally.already_there += 1,
            Err(error) if api::ends_the_import(&error) => return Err(error),
            Err(error) => {
                tally.refused += 1;
                self.note(format_args!("Skipped {name}: {error:#}"));
            }
        }
        self.bar.set_message(format!("{} {}", HumanCount(tally.all()), tally.noun()));
        Ok(())
    }

    /// For what would go wrong after the cut-over, unless the user acts.
    pub fn to_do(&self, name: &str, what: impl Display) {
        self.to_do.update(|count| count + 1);
        self.note(format_args!("To do for {name}: {what}"));
    }

    pub fn note(&self, line: impl Display) {
        self.bar.suspend(|| output::remark(line));
    }

    pub fn print(&self, output: Output) {
        self.tallies.borrow().iter().for_each(|tally| output.line(tally, tally.sentence()));
    }

    pub fn conclude(&self) -> Result<()> {
        tally::conclude(self.dry_run, self.tallies.borrow().iter().map(|it| it.refused).sum())?;
        let things = output::counted(self.to_do.get(), "thing is", "things are");
        ensure!(self.to_do.get() == 0, "{things} left to do before the cut-over, as named above");
        Ok(())
    }
}

/// The id, and the uid by which its owner knows it.
pub fn label(record: &Record) -> String {
    let uid = record.get::<String>("uid").map(|uid| format!(" ({uid})"));
    record.text("id") + &uid.unwrap_or_default()
}
