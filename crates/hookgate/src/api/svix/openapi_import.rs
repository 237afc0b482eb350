//! Event types from the `webhooks` of an OpenAPI document.

use axum::extract::State;
use hookgate_gateway::{Error, EventTypeInput, Result, Schemas};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::to_raw_value};

use super::requests::Body;
use crate::api::{App, extract::PAYLOAD, may, replies::*};

/// References to references are followed this far.
const MOST_HOPS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportIn {
    spec: Option<Box<serde_json::value::RawValue>>,
    /// JSON or YAML.
    spec_raw: Option<String>,
    dry_run: Option<bool>,
    replace_all: Option<bool>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    name: String,
    description: String,
    schemas: Option<Schemas>,
    deprecated: bool,
    group_name: Option<String>,
    feature_flags: Option<Vec<String>>,
}

impl From<Found> for EventTypeInput {
    fn from(found: Found) -> Self {
        Self {
            name: Some(found.name),
            description: Some(Some(found.description)),
            schemas: Some(found.schemas),
            deprecated: Some(Some(found.deprecated)),
            group: Some(found.group_name),
            feature_flags: Some(found.feature_flags),
            is_from_svix: true,
            ..Self::default()
        }
    }
}

pub async fn import(
    State(app): State<App>,
    may::SvixImportOpenApi(caller): may::SvixImportOpenApi,
    Body(body): Body<ImportIn, PAYLOAD>,
) -> Reply<Value> {
    let (dry_run, replace_all) =
        (body.value.dry_run == Some(true), body.value.replace_all == Some(true));
    let found = {
        let _turn = app.0.parsing.acquire().await.map_err(Error::internal)?;
        hookgate_gateway::off_thread(|| {
            event_types(&document(&body.value)?, app.0.limits.max_schema_size)
        })?
    };
    app.event_types
        .put_all(caller, found.iter().cloned().map(Into::into).collect(), replace_all, dry_run)
        .await?;
    let modified = Vec::from_iter(found.iter().map(|it| &it.name));
    ok(Ok(json!({"data": {"modified": modified, "to_modify": dry_run.then_some(&found)}})))
}

fn document(given: &ImportIn) -> Result<Value> {
    match (&given.spec, &given.spec_raw) {
        (Some(spec), None) => {
            serde_json::from_str(spec.get()).map_err(|error| Error::invalid("spec", error))
        }
        (None, Some(text)) => {
            crate::yaml::read(text).map_err(|error| Error::invalid("specRaw", error))
        }
        _ => Err(Error::invalid("spec", "is required, or else specRaw")),
    }
}

fn event_types(document: &Value, schema_limit: usize) -> Result<Vec<Found>> {
    let webhooks =
        ["webhooks", "x-webhooks"].into_iter().filter_map(|key| document[key].as_object());
    let mut found = Vec::new();
    for (key, item) in webhooks.flatten() {
        let item = resolved(document, item);
        let Some(operation) =
            ["post", "put", "patch"].into_iter().find_map(|method| item.get(method))
        else {
            continue;
        };
        let text = |field| operation[field].as_str().map(String::from);
        let media = &resolved(document, &operation["requestBody"])["content"]["application/json"];
        let schema = media
            .get("schema")
            .map(|_| to_raw_value(&self_contained(document, media)))
            .transpose()?;
        if schema.as_ref().is_some_and(|schema| schema.get().len() > schema_limit) {
            return Err(Error::invalid(
                "spec",
                format_args!("gives {key} a schema over the limit of {schema_limit} bytes"),
            ));
        }
        let flags = serde_json::from_value(operation["x-svix-feature-flags"].clone()).ok();
        found.push(Found {
            name: text("operationId").unwrap_or_else(|| key.clone()),
            description: text("description").or(text("summary")).unwrap_or_default(),
            schemas: schema.map(|schema| [("1".into(), schema)].into()),
            deprecated: operation["deprecated"] == true,
            group_name: text("x-svix-group-name"),
            feature_flags: flags.or(text("x-svix-feature-flag").map(|flag| vec![flag])),
        });
    }
    if found.is_empty() {
        return Err(Error::invalid("spec", "describes nothing under webhooks or x-webhooks"));
    }
    Ok(found)
}

fn target<'a>(document: &'a Value, value: &Value) -> Option<&'a Value> {
    document.pointer(value["$ref"].as_str()?.strip_prefix('#')?)
}

fn resolved<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    std::iter::successors(Some(value), |it| target(document, it))
        .take(MOST_HOPS)
        .last()
        .unwrap_or(value)
}

/// A media type's schema, with its example, and with copies of the components that it refers to.
fn self_contained(document: &Value, media: &Value) -> Value {
    let mut schema = resolved(document, &media["schema"]).clone();
    let (mut definitions, mut wanted) = (Map::new(), Vec::new());
    redirect(&mut schema, &mut wanted);
    while let Some(name) = wanted.pop() {
        if !definitions.contains_key(&name) {
            let mut component = document["components"]["schemas"][&name].clone();
            redirect(&mut component, &mut wanted);
            definitions.insert(name, component);
        }
    }
    if let Value::Object(members) = &mut schema {
        let named = media["examples"].as_object().into_iter().flat_map(Map::values);
        let examples = media
            .get("example")
            .into_iter()
            .chain(named.filter_map(|it| resolved(document, it).get("value")));
        let examples = Vec::from_iter(examples.chain(members.get("example")).cloned());
        members.extend((!examples.is_empty()).then(|| ("examples".into(), examples.into())));
        members
            .extend((!definitions.is_empty()).then(|| ("definitions".into(), definitions.into())));
    }
    schema
}

/// Points each reference to a component at `definitions`, and notes the component's name.
fn redirect(schema: &mut Value, wanted: &mut Vec<String>) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| redirect(item, wanted)),
        Value::Object(members) => {
            if let Some(Value::String(reference)) = members.get_mut("$ref")
                && let Some(path) = reference.strip_prefix("#/components/schemas/")
            {
                wanted.extend(path.split('/').next().map(Into::into));
                *reference = format!("#/definitions/{path}");
            }
            // This is how OpenAPI 3.0 allows null.
            if members.get("nullable") == Some(&Value::Bool(true))
                && let Some(kind @ Value::String(_)) = members.get_mut("type")
            {
                *kind = Value::Array(vec![kind.take(), "null".into()]);
            }
            members.values_mut().for_each(|member| redirect(member, wanted));
        }
        _ => {}
    }
}
