//! `hookgate import nextpdf`: lists of `WebhookRegistration` and `DeadLetterEntry`.
//!
//! A dead letter needs its endpoint, so all registrations are sent first, whichever file has them.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use indicatif::ProgressBar;
use serde_json::{json, value::RawValue};

use super::{
    php::{self, Object},
    times::Times,
    upload::{Item, Kind, Mode, Sink, Upload},
};
use crate::cli::{Client, input};

#[derive(Args, Clone)]
pub struct NextPdf {
    /// JSON with a list of registrations or of dead letters; give several in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    times: Times,
    #[command(flatten)]
    mode: Mode,
}

impl NextPdf {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut upload = Upload::new(client.across_tenants().await?, self.mode);
        let (first, second) = (self.clone(), self);
        upload.send(Kind::Endpoints, move |sink| first.read_registrations(sink)).await?;
        let read_letters = move |sink: &mut Sink| {
            second.read(Kind::DeadLetters, &sink.bar.clone(), |item, _| sink.push(item))
        };
        upload.send(Kind::DeadLetters, read_letters).await?;
        upload.finish()
    }

    /// Registering an id again replaces it, so the last record with an id counts. An earlier one that
    /// is inactive is history. One that is active may have been meant, so it is named.
    fn read_registrations(&self, sink: &mut Sink) -> Result<()> {
        let (bar, hasher) = (sink.bar.clone(), RandomState::new());
        let digest = |item: &Item| hasher.hash_one(item.json.as_ref().ok());
        let mut last = HashMap::new();
        self.read(Kind::Endpoints, &bar, |item, _| {
            last.insert(hasher.hash_one(&item.key), digest(&item));
            Ok(())
        })?;
        self.read(Kind::Endpoints, &bar, |item, is_active| {
            let is_last = last.get(&hasher.hash_one(&item.key)) == Some(&digest(&item));
            match (is_last || item.json.is_err(), is_active) {
                (true, _) => sink.push(item),
                (false, true) => {
                    let json = Err(anyhow!("a later record has the same id, and replaces it"));
                    sink.push(Item { json, ..item })
                }
                (false, false) => Ok(()),
            }
        })
    }

    /// Calls `each` with every record of that kind, and whether it is active.
    fn read(
        &self,
        wanted: Kind,
        bar: &ProgressBar,
        mut each: impl FnMut(Item, bool) -> Result<()>,
    ) -> Result<()> {
        for path in &self.files {
            let ((file, length), mut number) = (input::open_text(path)?, 0);
            bar.set_length(length);
            bar.reset();
            let read = php::for_each_element(file, |element| {
                number += 1;
                bar.inc(element.get().len() as u64);
                let object = Object::new(element);
                if object.as_ref().map_or(Kind::Endpoints, kind_of) != wanted {
                    return Ok(());
                }
                let id = object.as_ref().and_then(|object| object.text("id").ok());
                let id = id.map(|id| format!(" ({id})")).unwrap_or_default();
                let name = format!("record {number}{id} of {}", path.display());
                let active = object.as_ref().and_then(|object| object.flag("active").ok()?);
                let (key, json) = match self.convert(wanted, object) {
                    Ok((key, json)) => (key, Ok(json)),
                    Err(error) => (String::new(), Err(error)),
                };
                each(Item { name, key, json }, active != Some(false))
            });
            read.with_context(|| {
                format!("cannot read {} as a JSON list in UTF-8", path.display())
            })?;
        }
        Ok(())
    }

    /// The key of its endpoint, and the record as the API takes it.
    fn convert(&self, kind: Kind, object: Option<Object>) -> Result<(String, String)> {
        let object = object.context("it is not an object")?;
        let (tenant_id, id, record) = match kind {
            Kind::DeadLetters => self.dead_letter(&object)?,
            _ => registration(&object)?,
        };
        Ok((json!([tenant_id, id]).to_string(), record.to_string()))
    }

    fn dead_letter(&self, entry: &Object) -> Result<(String, String, serde_json::Value)> {
        // An application may have kept the text that `toJson` gave.
        let text = entry.optional::<String>("payload").ok().flatten();
        let text = text.and_then(|text| RawValue::from_string(text).ok());
        let payload = text.as_deref().or(entry.raw("payload")).and_then(Object::new);
        let payload = payload.ok_or_else(|| anyhow!("payload is not an object"))?;
        let body = self.body(&payload).context("in payload")?;
        let (tenant_id, endpoint_id) = (payload.text("tenant_id")?, entry.text("registration_id")?);
        let letter = json!({
            "id": entry.text("id")?,
            "tenant_id": tenant_id,
            "endpoint_id": endpoint_id,
            "delivery_id": payload.text("delivery_id")?,
            "payload": body,
            "attempts": entry.required::<i64>("attempts")?,
            "last_error": entry.optional::<String>("last_error")?.unwrap_or_default(),
            "last_http_status": entry.optional::<i64>("last_http_status")?.filter(|it| *it != 0),
            "failed_at": entry.time("failed_at", &self.times)?.0,
            "replayed": entry.flag("replayed")?.unwrap_or(false),
        });
        Ok((tenant_id, endpoint_id, letter))
    }

    /// The request's body, as NextPDF sent it.
    fn body(&self, payload: &Object) -> Result<String> {
        let text = |name| payload.text(name).map(|text| json!(text));
        // Hookgate's library saves the data as text.
        let data = match payload.raw("data") {
            Some(data) => data.get().to_owned(),
            None => payload.optional("data_json")?.context("data is missing")?,
        };
        let (time, offset) = payload.time("timestamp", &self.times)?;
        let timestamp = match payload.optional::<String>("timestamp") {
            Ok(Some(text)) if text.parse::<jiff::Timestamp>().is_ok() => text,
            _ => format!("{:.3}", time.display_with_offset(offset)),
        };
        Ok(php::as_sent(&format!(
            r#"{{"delivery_id":{},"job_id":{},"event_type":{},"data":{data},"timestamp":{},"tenant_id":{}}}"#,
            text("delivery_id")?,
            text("job_id")?,
            text("event_type")?,
            json!(timestamp),
            text("tenant_id")?,
        )))
    }
}

fn kind_of(object: &Object) -> Kind {
    let is_letter = object.raw("registration_id").or(object.raw("payload")).is_some();
    if is_letter { Kind::DeadLetters } else { Kind::Endpoints }
}

fn registration(object: &Object) -> Result<(String, String, serde_json::Value)> {
    let (tenant_id, id) = (object.text("tenant_id")?, object.text("id")?);
    let endpoint = json!({
        "id": id,
        "tenant_id": tenant_id,
        "url": object.text("url")?,
        "events": object.list("events")?,
        // As a number, it may have lost its leading zeros.
        "secret": object.required::<String>("secret")?,
        "active": object.flag("active")?.unwrap_or(true),
        "description": object.optional::<String>("description")?,
    });
    Ok((tenant_id, id, endpoint))
}
