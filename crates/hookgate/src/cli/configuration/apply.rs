//! `hookgate apply`.
//!
//! The gateway applies a request in one transaction, and a long one would hold up its other writes.
//! So the file goes in parts, and twice: first all of them as a dry run, so that a mistake near the
//! end is found before anything has changed.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use clap::Args;
use tokio::time::timeout;

use super::{changes::Changes, file::File, node::Node};
use crate::cli::{Client, client::Refusal, output, record::Record};

const TENANTS_IN_A_PART: usize = 20;
/// The most that the gateway takes, unless they are all of one tenant.
const OBJECTS_IN_A_PART: usize = 1000;
const PART_BYTES: usize = 128 << 10;
/// A part can be sent again safely, so a restart of the gateway is waited out.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct Apply {
    /// A YAML file, in which ${NAME} reads a variable; - is standard input
    file: String,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Deactivate the sources and endpoints that the file's tenants no longer list, and archive such event types
    #[arg(long)]
    prune: bool,
}

/// What one request carries.
struct Part<'a> {
    /// `event_types` or `tenants`.
    list: &'static str,
    /// Each with its index in the file's list.
    items: Vec<(usize, &'a Node)>,
    json: String,
}

impl Apply {
    pub async fn run(self, client: &Client) -> Result<()> {
        let file = File::read(&self.file)?;
        let parts = parts(&file, client.tenant())?;
        let client = &client.without_tenant();
        // With no second try, so that a wrong address is reported at once.
        client.get("whoami").record().await?;

        let bar = output::progress_bar(Some(parts.len() as u64)).with_message("checking");
        let (mut mistakes, mut to_apply) = (Vec::new(), Vec::new());
        for part in bar.wrap_iter(parts.iter()) {
            match self.send(client, part, true).await {
                Ok(changes) if changes.is_empty() => {}
                Ok(changes) => to_apply.push((part, changes)),
                Err(error) => mistakes.push(part.blame(error)?),
            }
        }
        bar.finish_and_clear();
        file.check(mistakes)?;

        let mut printed = Changes::new(client.output, self.dry_run);
        let bar = output::progress_bar(Some(to_apply.len() as u64)).with_message("applying");
        for (part, mut changes) in bar.wrap_iter(to_apply.into_iter()) {
            if !self.dry_run {
                let applied = self.send(client, part, false).await.map_err(|error| {
                    part.blame(error).map_or_else(|other| other, |it| anyhow!(file.describe(&it)))
                });
                changes = applied.context(
                    "stopped after the changes above; apply the file again for the rest",
                )?;
            }
            bar.suspend(|| printed.print(&changes));
        }
        bar.finish_and_clear();
        printed.conclude(&file);
        Ok(())
    }

    async fn send(&self, client: &Client, part: &Part<'_>, dry_run: bool) -> Result<Vec<Record>> {
        let (Part { list, json, .. }, prune) = (part, self.prune);
        let body =
            Bytes::from(format!(r#"{{"dry_run":{dry_run},"prune":{prune},"{list}":[{json}]}}"#));
        let post = async |client: &Client| client.post("apply").body(body.clone()).record().await;
        let reply = timeout(OUTAGE_PATIENCE, client.outlasting_outages(post)).await;
        let mut changes = reply.ok().context("the gateway stayed away")??.take_list("changes");
        changes.retain(|change| change.text("action") != "unchanged");
        Ok(changes)
    }
}

/// With `only`, just that tenant's.
fn parts<'a>(file: &'a File, only: Option<&str>) -> Result<Vec<Part<'a>>> {
    let mut parts = Vec::new();
    // In one piece, since pruning archives the types that a request leaves out.
    if let Some(event_types) = file.event_types.as_ref().filter(|_| only.is_none()) {
        let mut part = Part::new("event_types");
        event_types.iter().enumerate().try_for_each(|(index, item)| part.add(index, item))?;
        parts.push(part);
    }
    let mut part = Part::new("tenants");
    for (index, tenant) in file.tenants.iter().enumerate() {
        if only.is_some_and(|id| tenant.text("id").map(str::trim) != Some(id)) {
            continue;
        }
        if !part.has_room_for(tenant) {
            parts.push(std::mem::replace(&mut part, Part::new("tenants")));
        }
        part.add(index, tenant)?;
    }
    if let Some(id) = only {
        anyhow::ensure!(
            !part.items.is_empty(),
            "the file has no tenant {id}, which --tenant names"
        );
        output::remark(format_args!("Only the tenant {id} is applied, as --tenant says."));
    }
    parts.extend(Some(part).filter(|part| !part.items.is_empty()));
    Ok(parts)
}

impl<'a> Part<'a> {
    fn new(list: &'static str) -> Self {
        Self { list, items: Vec::new(), json: String::new() }
    }

    fn has_room_for(&self, tenant: &Node) -> bool {
        let objects = |it: &Node| 1 + it.items("sources").len() + it.items("endpoints").len();
        let all = objects(tenant) + self.items.iter().map(|(_, it)| objects(it)).sum::<usize>();
        let fits = all <= OBJECTS_IN_A_PART
            && self.items.len() < TENANTS_IN_A_PART
            && self.json.len() < PART_BYTES;
        fits || self.items.is_empty()
    }

    fn add(&mut self, index: usize, item: &'a Node) -> Result<()> {
        self.json
            .extend([if self.items.is_empty() { "" } else { "," }, &serde_json::to_string(item)?]);
        self.items.push((index, item));
        Ok(())
    }

    /// The line and the problem, if the gateway has refused something in this part.
    fn blame(&self, error: anyhow::Error) -> Result<(u64, String)> {
        let find = || {
            let problem = &error.downcast_ref::<Refusal>()?.problem;
            let field = problem.field.as_deref().or(problem.detail.split(": ").next())?;
            let (index, rest) =
                field.strip_prefix(self.list)?.strip_prefix('[')?.split_once(']')?;
            let (index, item) = self.items.get(index.parse::<usize>().ok()?)?;
            // A detail starts with the field's path, or with that of the object which has it.
            let object = field.rsplit_once('.').map_or(field, |(object, _)| object);
            let detail = problem.detail.trim_start_matches(field).trim_start_matches(object);
            let detail = detail.trim_start_matches(['.', ':', ' ']);
            Some((item.line_of(rest), format!("{}[{index}]{rest}: {detail}", self.list)))
        };
        find().ok_or_else(|| match self.items.first() {
            Some((_, first)) => {
                error.context(format!("the {} from line {} on", self.list, first.line))
            }
            None => error,
        })
    }
}
