//! `hookgate export`: the file that `apply` would need to make an empty gateway like this one.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use clap::Args;
use hookgate_gateway::HIDDEN;
use http::StatusCode;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::variables::Syntax;
use crate::cli::{
    Client,
    client::Refusal,
    output::{self, Output},
    record::Record,
};

/// The fields that `apply` takes as the API shows them.
const EVENT_TYPE: &[&str] = &["name", "description", "schema", "example", "deprecated", "archived"];
const TENANT: &[&str] = &["id", "uid", "name", "egress_allow", "rate_limit", "metadata"];
const SOURCE: &[&str] = &["name", "provider", "active", "tolerance_seconds", "custom", "metadata"];
const ENDPOINT: &[&str] = &[
    "id",
    "uid",
    "kind",
    "url",
    "description",
    "active",
    "paused",
    "events",
    "channels",
    "filter",
    "format",
    "custom",
    "envelope",
    "retry",
    "retry_on",
    "retry_statuses",
    "timeout_seconds",
    "max_concurrency",
    "rate_limit",
    "ordered",
    "forward_query",
    "propagate_trace",
    "transform",
    "metadata",
];

const OAUTH2: &[&str] = &["token_url", "client_id", "scope", "audience", "credentials_in_body"];

#[derive(Args)]
pub struct Export {}

/// JSON that keeps the order of its fields.
#[derive(Serialize)]
#[serde(untagged)]
enum Tree {
    Map(Fields),
    List(Vec<Tree>),
    /// As a `Value`, one beyond 64 bits would lose digits.
    Integer(i128),
    Scalar(Value),
}

type Fields = IndexMap<String, Tree>;

impl Export {
    pub async fn run(self, client: &Client) -> Result<()> {
        let own_tenant = client.get("whoami").record().await?.get::<String>("tenant_id");
        let only = client.tenant().map(String::from).or(own_tenant);
        let mut file = Fields::new();
        // The catalogue belongs to no tenant, and one tenant's key could not apply it.
        if only.is_none() {
            let all =
                client.get("event-types").query(json!({ "include_archived": true })).all().await?;
            add_list(&mut file, "event_types", all.iter().map(|it| settings(it, EVENT_TYPE)));
        }

        let (tenants, across) = (tenants(client, only).await?, client.across_tenants().await?);
        let mut sources = by_tenant(across.get("sources").all().await?);
        let mut endpoints = by_tenant(across.get("endpoints").all().await?);
        let mut names = VariableNames::default();
        let tenants = tenants.iter().map(|tenant| {
            let (id, mut fields) = (tenant.text("id"), settings(tenant, TENANT));
            let [sources, endpoints] =
                [&mut sources, &mut endpoints].map(|it| it.remove(&id).unwrap_or_default());
            add_list(&mut fields, "sources", sources.iter().map(|it| source(it, &mut names)));
            add_list(
                &mut fields,
                "endpoints",
                endpoints.iter().map(|it| endpoint(it, &sources, &mut names)),
            );
            fields
        });
        add_list(&mut file, "tenants", tenants);

        match client.output {
            Output::Json => client.output.line(&file, ""),
            Output::Text => output::raw(serde_saphyr::to_string(&file)?.as_bytes()),
        }
        if !names.0.is_empty() {
            let count = output::counted(names.0.len(), "variable", "variables");
            output::remark(format_args!(
                "The gateway gives out no secret, so `apply` will need {count}."
            ));
        }
        Ok(())
    }
}

async fn tenants(client: &Client, only: Option<String>) -> Result<Vec<Record>> {
    let Some(id) = only else {
        let all = client.get("tenants").all().await;
        return all.context("cannot list the tenants; to export just one, pass --tenant");
    };
    match client.get("tenants").at(&id).record().await {
        // A tenant's own key can neither read nor change the tenant's settings.
        Err(error) if Refusal::status_of(&error) == Some(StatusCode::FORBIDDEN) => {
            let mut tenant = Record::default();
            tenant.set("id", id);
            Ok(vec![tenant])
        }
        tenant => Ok(vec![tenant?]),
    }
}

fn by_tenant(records: Vec<Record>) -> HashMap<String, Vec<Record>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    records.into_iter().for_each(|it| groups.entry(it.text("tenant_id")).or_default().push(it));
    groups
}

fn source(source: &Record, names: &mut VariableNames) -> Fields {
    let (tenant, slug) = (source.text("tenant_id"), slug(source));
    let mut fields = Fields::from([("slug".into(), text(Syntax::Plain.escape(&slug)))]);
    fields.extend(settings(source, SOURCE));
    // A token in the URL is the gateway's to make.
    if source.get("has_secret") == Some(true) && source.text("custom.auth") != "url" {
        fields.insert("secret".into(), names.next(&[&tenant, &slug, "secret"]));
    }
    if source.text("provider") == "meta" {
        fields.insert("verify_token".into(), names.next(&[&tenant, &slug, "verify_token"]));
    }
    fields
}

fn slug(source: &Record) -> String {
    source.get("slug").unwrap_or_else(|| format!("source-{}", source.text("id")))
}

fn endpoint(endpoint: &Record, sources: &[Record], names: &mut VariableNames) -> Fields {
    let (tenant, id) = (endpoint.text("tenant_id"), endpoint.text("id"));
    let mut variable = |what: &str| names.next(&[&tenant, &id, what]);
    let mut fields = settings(endpoint, ENDPOINT);
    if let Some(source) = sources.iter().find(|it| it.text("id") == endpoint.text("source_id")) {
        fields.insert("source".into(), text(Syntax::Plain.escape(&slug(source))));
    }
    if endpoint.get("has_credentials") == Some(true) || endpoint.text("url").ends_with(HIDDEN) {
        fields.insert("url".into(), variable("url"));
    }
    if endpoint.text("transform") == HIDDEN {
        fields.insert("transform".into(), variable("transform"));
    }
    // A poll endpoint signs nothing, and its token is the gateway's to make.
    if endpoint.text("kind") != "poll" {
        fields.insert("secret".into(), variable("secret"));
    }
    if let Some(client) = endpoint.get::<Record>("oauth2") {
        let mut oauth2 = settings(&client, OAUTH2);
        if client.text("token_url").ends_with(HIDDEN) {
            oauth2.insert("token_url".into(), variable("token_url"));
        }
        oauth2.insert("client_secret".into(), variable("client_secret"));
        fields.insert("oauth2".into(), Tree::Map(oauth2));
    }
    if let Some(tls) = endpoint.get::<Record>("tls") {
        let mut tls = settings(&tls, &["ca", "certificate"]);
        if tls.contains_key("certificate") {
            tls.insert("key".into(), variable("tls_key"));
        }
        fields.insert("tls".into(), Tree::Map(tls));
    }
    for field in ["headers", "transform_variables"] {
        let masked: IndexMap<String, Value> = endpoint.get(field).unwrap_or_default();
        if !masked.is_empty() {
            let values = masked.into_keys().map(|name| (name.clone(), variable(&name)));
            fields.insert(field.into(), Tree::Map(values.collect()));
        }
    }
    fields
}

/// Those of the named fields that are not at their defaults.
fn settings(record: &Record, names: &[&str]) -> Fields {
    let setting = |name: &&str| {
        let syntax = if *name == "transform" { Syntax::Script } else { Syntax::Plain };
        let json = record.get::<Box<RawValue>>(name).filter(|_| !is_default(record, name))?;
        Some((name.to_string(), Tree::escaped(json.get(), syntax)))
    };
    names.iter().filter_map(setting).collect()
}

/// A default that depends on the server's settings does not count, since another gateway's may differ.
fn is_default(record: &Record, name: &str) -> bool {
    let value = record.get::<Value>(name).unwrap_or_default();
    match name {
        "uid" => value == record.text("id").as_str() || value.is_null(),
        "schema" | "example" => value.is_null(),
        "active" => value == true,
        "kind" => value == "http",
        "envelope" => value == (record.text("format") != "svix"),
        "timeout_seconds" => value == 15,
        "max_concurrency" => value == 64,
        _ => [json!(null), json!(false), json!(""), json!([]), json!({})].contains(&value),
    }
}

fn add_list(to: &mut Fields, name: &str, items: impl Iterator<Item = Fields>) {
    let items = Vec::from_iter(items.map(Tree::Map));
    if !items.is_empty() {
        to.insert(name.into(), Tree::List(items));
    }
}

fn text(text: String) -> Tree {
    Tree::Scalar(text.into())
}

impl Tree {
    /// With nothing in it that `apply` would take for a variable.
    fn escaped(json: &str, syntax: Syntax) -> Self {
        let inner = |json: &RawValue| Self::escaped(json.get(), syntax);
        if let Ok(fields) = serde_json::from_str::<IndexMap<String, &RawValue>>(json) {
            Self::Map(fields.into_iter().map(|(name, it)| (name, inner(it))).collect())
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            Self::List(items.into_iter().map(inner).collect())
        } else if let Ok(integer) = json.parse() {
            Self::Integer(integer)
        } else {
            match serde_json::from_str(json).unwrap_or_default() {
                Value::String(plain) => text(syntax.escape(&plain)),
                scalar => Self::Scalar(scalar),
            }
        }
    }
}

/// The names that are in use.
#[derive(Default)]
struct VariableNames(HashSet<String>);

impl VariableNames {
    /// Such as `${ACME_BILLING_SECRET}`. Ids that differ only in punctuation get a number.
    fn next(&mut self, words: &[&str]) -> Tree {
        let mut stem = words
            .join("_")
            .to_ascii_uppercase()
            .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        if stem.starts_with(|it: char| it.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        text(format!("${{{name}}}"))
    }
}
