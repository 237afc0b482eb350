//! What became of an import's records.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::cli::output;

/// For one kind of record.
#[derive(Default, Serialize)]
pub struct Tally {
    kind: &'static str,
    dry_run: bool,
    pub imported: u64,
    pub renumbered: u64,
    /// Only an import from a running service changes what an earlier run brought.
    pub updated: u64,
    pub already_there: u64,
    pub refused: u64,
}

impl Tally {
    /// `kind` is a plural, such as `dead_letters`.
    pub fn new(kind: &'static str, dry_run: bool) -> Self {
        Self { kind, dry_run, ..Self::default() }
    }

    pub fn all(&self) -> u64 {
        self.imported + self.updated + self.already_there + self.refused
    }

    pub fn noun(&self) -> String {
        self.kind.replace('_', " ")
    }

    pub fn sentence(&self) -> String {
        let (noun, verb) = (self.noun(), if self.dry_run { "Would import" } else { "Imported" });
        let imported = output::counted(self.imported, noun.trim_end_matches('s'), &noun);
        let mut parts = vec![format!("{verb} {imported}")];
        for (count, what) in [
            (self.renumbered, "with a new id"),
            (self.updated, if self.dry_run { "to update" } else { "updated" }),
            (self.already_there, "already there"),
            (self.refused, "skipped"),
        ] {
            parts.extend((count > 0).then(|| format!("{count} {what}")));
        }
        parts.join("; ") + "."
    }
}

/// Fails if any record was refused, so that the exit status says so.
pub fn conclude(dry_run: bool, refused: u64) -> Result<()> {
    if dry_run {
        output::remark("This was a dry run, so nothing was changed.");
    }
    ensure!(
        refused == 0,
        "{} cannot be imported: mend what is named above, and run the import again",
        output::counted(refused, "record", "records")
    );
    Ok(())
}
