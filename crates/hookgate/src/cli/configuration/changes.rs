//! Prints what `apply` has changed, or would.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::file::File;
use crate::cli::{
    output::{self, Output},
    record::Record,
};

pub struct Changes {
    output: Output,
    dry_run: bool,
    /// How many there were of each action.
    counts: IndexMap<String, u64>,
    /// Each as its tenant's id and its own.
    new_endpoints: HashSet<(String, String)>,
}

impl Changes {
    pub fn new(output: Output, dry_run: bool) -> Self {
        Self { output, dry_run, counts: IndexMap::new(), new_endpoints: HashSet::new() }
    }

    pub fn print(&mut self, changes: &[Record]) {
        for change in changes {
            let [action, kind, tenant, id] =
                ["action", "kind", "tenant_id", "id"].map(|it| change.text(it));
            let sign = match action.as_str() {
                "created" => '+',
                "updated" => '~',
                _ => '-',
            };
            let owner = if tenant.is_empty() || kind == "tenant" {
                String::new()
            } else {
                format!("{tenant}/")
            };
            self.output.line(change, format_args!("{sign} {} {owner}{id}", kind.replace('_', " ")));
            if self.output == Output::Text && action == "updated" {
                fields(change).for_each(|line| output::say(format_args!("    {line}")));
            }
            if action == "created" && kind == "endpoint" {
                self.new_endpoints.insert((tenant, id));
            }
            *self.counts.entry(action).or_default() += 1;
        }
    }

    pub fn conclude(self, file: &File) {
        let counts =
            Vec::from_iter(self.counts.iter().map(|(action, count)| format!("{count} {action}")));
        output::remark(match (counts.is_empty(), self.dry_run) {
            (true, _) => "Nothing to change.".into(),
            (_, true) => format!(
                "This was a dry run, so nothing was changed. It would be: {}.",
                counts.join(", ")
            ),
            (_, false) => format!("Done: {}.", counts.join(", ")),
        });
        let endpoints = file
            .tenants
            .iter()
            .flat_map(|it| it.items("endpoints").iter().map(move |one| (it, one)));
        let unknown_secrets = endpoints.filter(|(tenant, endpoint)| {
            let [tenant, id] =
                [tenant, endpoint].map(|it| it.text("id").unwrap_or_default().to_owned());
            endpoint.text("secret").is_none() && self.new_endpoints.contains(&(tenant, id))
        });
        if let count @ 1.. = unknown_secrets.count() {
            output::remark(format_args!(
                "{} a generated secret or token, which is never shown here. `hookgate endpoints rotate-secret ID` prints a new one.",
                output::counted(count, "new endpoint has", "new endpoints have")
            ));
        }
    }
}

/// A secret field comes without its values.
fn fields(change: &Record) -> impl Iterator<Item = String> {
    let fields: IndexMap<String, Value> = change.get("fields").unwrap_or_default();
    let shown = |value: &Value| output::shortened(&value.to_string());
    fields.into_iter().map(move |(name, values)| match (&values["from"], &values["to"]) {
        (Value::Null, Value::Null) => format!("{name}: changed"),
        (from, to) => format!("{name}: {} -> {}", shown(from), shown(to)),
    })
}
